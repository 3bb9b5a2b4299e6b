// Runs before a page's own scripts, and counts the timers that may yet bring content.
// A timer set by a chain of timers is a clock or a slide show, and is not waited for.
(() => {
  const MAX_DELAY_MS = 3000;
  const MAX_DEPTH = 2;
  const pending = new Set();
  const { setTimeout: set, clearTimeout: clear } = window;
  let depth = 0;

  window.setTimeout = function (callback, delay, ...rest) {
    if (typeof callback !== "function") return set(callback, delay, ...rest);
    const own = depth + 1;
    const id = set(() => {
      pending.delete(id);
      depth = own;
      try {
        callback.apply(window, rest);
      } finally {
        depth = 0;
      }
    }, delay);
    if (own <= MAX_DEPTH && delay > 0 && delay <= MAX_DELAY_MS) pending.add(id);
    return id;
  };
  window.clearTimeout = function (id) {
    pending.delete(id);
    clear(id);
  };
  // Events are all that the page's world shares with the one that reader.js runs in.
  window.addEventListener("pixsieve-timers", (event) => pending.size && event.preventDefault());
})();
