"use strict";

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
