// Taking back the last action, by the Undo button or by Ctrl+Z.

import { toast } from "./api.js";
import { isTyping } from "./keys.js";

const SHOWN_MS = 30_000;

const bar = document.getElementById("undo");
const [words, undoButton, dismissButton] = bar.children;
let offer, timer;
// Where the keyboard was, nearest first: an update may replace the control itself.
let place = [];
let byKeyboard = false;

/**
 * Says what was done, and offers `undo`: an async function that throws if it fails, as `call` does.
 * The offer stays for 30 s, and for as long as the pointer or the focus is on it.
 */
export function offerUndo(text, undo) {
  offer = undo;
  bar.hidden = false;
  words.textContent = text;
  if (byKeyboard && !isTyping(document.activeElement)) bar.focus();
  wait();
}

function wait() {
  clearTimeout(timer);
  timer = setTimeout(() => (bar.matches(":hover, :focus-within") ? wait() : dismiss()), SHOWN_MS);
}

function dismiss() {
  const hadFocus = bar.contains(document.activeElement);
  offer = undefined;
  bar.hidden = true;
  if (!hadFocus) return;
  for (const element of place) {
    (element.isConnected ? element : document.getElementById(element.id))?.focus({ preventScroll: true });
    if (!document.activeElement.matches("body, #undo, #undo *")) return;
  }
}

async function takeBack() {
  const undo = offer;
  if (!undo || bar.ariaBusy) return;
  bar.ariaBusy = "true";
  try {
    await undo();
    if (offer === undo) dismiss();
  } catch (error) {
    toast(error.message);
  }
  bar.ariaBusy = null;
}

undoButton.addEventListener("click", takeBack);
dismissButton.addEventListener("click", dismiss);
addEventListener("pointerdown", () => (byKeyboard = false), { capture: true });
addEventListener("keydown", () => (byKeyboard = true), { capture: true });
addEventListener("focusin", (event) => bar.contains(event.target) || (place = event.composedPath().slice(0, -2)));
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && bar.contains(event.target)) dismiss();
  const isUndoKey = event.key?.toLowerCase() === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  if (!isUndoKey || !offer || isTyping(event.target)) return;
  event.preventDefault();
  takeBack();
});
