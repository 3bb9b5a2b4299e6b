"use strict";

// Copy buttons. The clipboard API is missing on plain HTTP, where many schools run this; the older command is not.
document.addEventListener("click", (event) => {
  const button = event.target.closest(".copyable button");
  if (!button) return;
  getSelection().selectAllChildren(button.previousElementSibling);
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 3000);
});
