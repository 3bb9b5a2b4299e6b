"use strict";

// Live pages: fetch this page again, and swap the part that is marked with its seconds between looks.
async function refresh(part) {
  let fresh = part;
  if (!document.hidden) {
    try {
      const reply = await fetch(location.href);
      if (reply.redirected) return location.reload(); // the session has ended
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const inUse = part.matches(":active") || part.querySelector(":focus-visible") || String(getSelection());
      const found = page.getElementById(part.id);
      if (!inUse && found.outerHTML !== part.outerHTML) part.replaceWith((fresh = found));
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
  }
  keepLive(fresh);
}

function keepLive(part) {
  if (part?.dataset.live) setTimeout(refresh, part.dataset.live * 1000, part);
}

keepLive(document.querySelector("[data-live]"));

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.ask;
  if (question && !confirm(question)) event.preventDefault();
});

// The review queue.
const cases = [...document.querySelectorAll(".case")];
let current = 0;

function choose(place) {
  current = Math.max(0, Math.min(place, cases.length - 1));
  cases.forEach((one, index) => one.classList.toggle("chosen", index === current));
}

function move(place) {
  choose(place);
  cases[current].focus();
}

if (cases.length) {
  // After a decision, the next source has moved up into the same place.
  move(Number(sessionStorage.getItem(location.href)));
  sessionStorage.clear();
  document.addEventListener("submit", () => sessionStorage.setItem(location.href, current));
  cases.forEach((one, place) => one.addEventListener("focusin", () => choose(place)));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") return move(current);
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
    if (event.key === "j") move(current + 1);
    else if (event.key === "k") move(current - 1);
    // A key that is held down must not decide source after source.
    else if (!event.repeat) cases[current].querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click();
  });
}
