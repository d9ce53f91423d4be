// What every signed-in page does.

import { toast } from "./api.js";
import "./live.js";
import "./needs.js";
import "./once.js";
import "./switcher.js";
import "./undo.js";

const menu = document.getElementById("menu");
menu.addEventListener("click", () => {
  menu.setAttribute("aria-expanded", document.body.classList.toggle("menu-open"));
});
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || menu.ariaExpanded !== "true" || document.querySelector("dialog[open]")) return;
  menu.click();
  menu.focus();
});

// <button data-copy="text"> copies its text, and <button data-opens="id"> opens a dialog.
document.addEventListener("click", async ({ target }) => {
  const { copy, opens } = target.closest("[data-copy], [data-opens]")?.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (copy) {
    try {
      await navigator.clipboard.writeText(copy);
      toast("Copied.");
    } catch {
      toast("This browser does not allow copying here. Select the text instead.");
    }
  }
});
