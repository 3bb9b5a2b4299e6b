"use strict";

// A refused form comes back at the address that it was sent to. A reload must not send it again.
if ("refused" in document.body.dataset) history.replaceState(null, "", document.body.dataset.address);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.ask;
  if (question && !confirm(question)) event.preventDefault();
});

// The second half of a double click may land on the next page, and so on another row's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
}, true);

// The review queue. Rows come and go, so the chosen row and the unsent notes are remembered by name.
const cases = [...document.querySelectorAll(".case")];
const memory = JSON.parse(sessionStorage.getItem("review")) ?? { near: [], notes: {} };
let chosen = null;

function remember() {
  sessionStorage.setItem("review", JSON.stringify(memory));
}

function choose(one) {
  chosen?.classList.remove("chosen");
  (chosen = one).classList.add("chosen");
  const place = cases.indexOf(one);
  memory.near = [...cases.slice(place), ...cases.slice(0, place).reverse()].map((near) => near.dataset.source);
  remember();
}

function moveTo(one) {
  choose(one);
  one.focus({ preventScroll: true });
  one.scrollIntoView({ block: "nearest" });
}

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  const covered = Math.max(0, document.querySelector(".receipt")?.getBoundingClientRect().bottom ?? 0);
  return (top + bottom) / 2 > covered && (top + bottom) / 2 < innerHeight;
}

if (cases.length) {
  history.scrollRestoration = "manual";
  const named = new Map(cases.map((one) => [one.dataset.source, one]));
  moveTo(document.querySelector("[data-wanted]") ?? named.get(memory.near.find((name) => named.has(name))) ?? cases[0]);
  cases.forEach((one) => one.addEventListener("focusin", () => choose(one)));
}

for (const note of document.querySelectorAll("input[data-key=n]")) {
  const source = note.form.elements.target.value;
  note.value ||= memory.notes[source] ?? "";
  note.addEventListener("input", () => remember((memory.notes[source] = note.value)));
  note.form.addEventListener("submit", () => remember(delete memory.notes[source]));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.target.dataset.key && ["Escape", "Enter"].includes(event.key)) chosen ? moveTo(chosen) : event.target.blur();
    return;
  }
  const step = { j: 1, k: -1 }[event.key];
  if (step && chosen) return moveTo(cases[cases.indexOf(chosen) + step] ?? chosen);
  const keyed = `[data-key="${CSS.escape(event.key)}"]`;
  const control = chosen?.querySelector(keyed) ?? document.querySelector(`${keyed}:not(.case *)`);
  // A key that is held down must not decide source after source.
  if (!control || event.repeat) return;
  event.preventDefault();
  if (chosen?.contains(control) && !isOnScreen(chosen)) moveTo(chosen); // nobody decides on a row unseen
  else if (control.matches("input")) control.focus();
  else control.click();
});
