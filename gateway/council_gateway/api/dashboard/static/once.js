// No control acts twice on a double click, a double tap or a held key. Every signed-in page has this.
//
// The second click is dropped wherever it lands: by then another item, or the control's opposite, may be there.
// A control that is meant to be pressed quickly, such as a zoom button, has data-repeats.

const CONTROLS = "a, button, summary, label, [type=checkbox], [type=radio]";
const DOUBLE_TAP_MS = 400;
const DOUBLE_TAP_PX = 24;

const isGuarded = (target) => Boolean(target.closest?.(CONTROLS)) && !target.closest("[data-repeats]");
// The last click that was let through, if it was on a control.
let first;
// Not every browser counts taps as it counts clicks.
let isSecondTap = false;

function drop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

const isSecond = ({ detail }) => detail > 1 || (detail === 1 && isSecondTap);
const listen = (type, listener) => addEventListener(type, listener, { capture: true });

listen("pointerdown", ({ pointerType, timeStamp, clientX, clientY }) => {
  isSecondTap =
    pointerType !== "mouse" &&
    timeStamp - first?.timeStamp < DOUBLE_TAP_MS &&
    Math.hypot(clientX - first.clientX, clientY - first.clientY) < DOUBLE_TAP_PX;
});

// It would take the focus from wherever the first click put it.
listen("mousedown", (event) => first && isSecond(event) && event.preventDefault());

listen("click", (event) => {
  if (!isSecond(event)) first = isGuarded(event.target) ? event : undefined;
  else if (first || isGuarded(event.target)) drop(event);
});

listen("keydown", (event) => event.repeat && event.key === "Enter" && isGuarded(event.target) && drop(event));
