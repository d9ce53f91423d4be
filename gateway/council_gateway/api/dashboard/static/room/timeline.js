// The messages on the page, and the reader's place among them.

const NEAR_BOTTOM_PX = 40;
const ABOVE_LINE_PX = 48;
const NEW_LINE = { id: "new", className: "new", textContent: "New" };
const MOST_ENTRIES = 400;
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "full" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export const room = document.getElementById("room").dataset;
export const timeline = document.getElementById("timeline");
export const list = document.getElementById("entries");
export const earlier = document.getElementById("earlier");
export const later = document.getElementById("later");
const newest = document.getElementById("newest");
const NEWEST = newest.textContent;

// Each part as the node sent it, to tell whether it has changed.
const sent = new WeakMap();
let following = false;
let unseen = 0;

export const placeOf = (entry) => Number(entry?.dataset.place ?? 0);
export const entryOf = (lineage) => [...list.children].find((entry) => entry.dataset.lineage === lineage);
export const isFollowing = () => following;

const isAtEnd = () =>
  later.hidden && timeline.scrollHeight - timeline.scrollTop - timeline.clientHeight < NEAR_BOTTOM_PX;

function notePosition() {
  following = isAtEnd();
  if (following) unseen = 0;
  newest.hidden = later.hidden && !unseen;
  newest.textContent = unseen ? `${unseen} new ${unseen === 1 ? "message" : "messages"} ↓` : NEWEST;
}

export function goToNewest() {
  if (!later.hidden) return location.assign(newest.href);
  timeline.scrollTop = timeline.scrollHeight;
  notePosition();
}

/** Draw the line above this entry, and bring it to the top. */
export function openAt(entry) {
  const line = document.getElementById("new") ?? Object.assign(document.createElement("p"), NEW_LINE);
  entry.querySelector("article").before(line);
  timeline.scrollTop += entry.getBoundingClientRect().top - timeline.getBoundingClientRect().top - ABOVE_LINE_PX;
  notePosition();
}

export function reveal(entry) {
  document.getElementById("linked")?.removeAttribute("id");
  entry.id = "linked";
  const article = entry.querySelector("article");
  article.scrollIntoView({ block: article.offsetHeight < timeline.clientHeight ? "center" : "start" });
  article.focus({ preventScroll: true });
  notePosition();
}

/** Make a change, and leave in view what was: the end, or else the topmost message. */
export function keepingPlace(change, { arrived = 0 } = {}) {
  const stayAtEnd = isAtEnd() && !list.querySelector(".editor");
  const top = timeline.getBoundingClientRect().top;
  const topOf = (entry) => entry.querySelector("article").getBoundingClientRect().top;
  const anchors = [...list.children]
    .filter((entry) => entry.getBoundingClientRect().bottom > top)
    .slice(0, 5)
    .map((entry) => [entry, topOf(entry)]);
  change();
  divideDays();
  const [anchor, was] = anchors.find(([entry]) => entry.isConnected) ?? [];
  if (stayAtEnd) timeline.scrollTop = timeline.scrollHeight;
  else if (anchor) timeline.scrollTop += topOf(anchor) - was;
  unseen += arrived;
  notePosition();
}

/** The node writes days and times in UTC. Here they become the reader's own. */
function divideDays() {
  let previous;
  for (const entry of list.children) {
    const divider = entry.querySelector(".day");
    divider.hidden = divider.textContent === previous;
    previous = divider.textContent;
  }
  document.getElementById("nothing").hidden = list.children.length > 0;
}

function localise(entry) {
  const at = new Date(entry.dataset.at);
  entry.querySelector(".day").textContent = DAY.format(at);
  entry.querySelector(".clock").textContent = CLOCK.format(at);
}

function adopt(entry) {
  const article = entry.querySelector("article");
  sent.set(article, article.outerHTML);
  localise(entry);
}

/** Keeps what the person has opened, and where the keyboard is. */
export function replace(old, fresh) {
  if (sent.get(old) === fresh.outerHTML) return;
  sent.set(fresh, fresh.outerHTML);
  for (const details of old.querySelectorAll("details[id]")) {
    fresh.querySelector(`#${details.id}`)?.toggleAttribute("open", details.open);
  }
  const stops = (part) => [part, ...part.querySelectorAll("a, button, input, summary")];
  const focused = document.activeElement;
  const index = stops(old).indexOf(focused);
  old.replaceWith(fresh);
  if (index < 0) return;
  const { action, emoji } = focused.dataset;
  const sameControl = action
    ? stops(fresh).find(({ dataset }) => dataset.action === action && dataset.emoji === emoji)
    : stops(fresh)[index];
  (sameControl?.checkVisibility() ? sameControl : fresh).focus({ preventScroll: true });
}

/** Bring an entry up to date, or put it in its place. */
export function put(fresh) {
  const entry = entryOf(fresh.dataset.lineage);
  if (entry && placeOf(entry) === placeOf(fresh)) {
    const [old, next] = [entry, fresh].map((one) => one.querySelector("article"));
    if (old.dataset.id !== next.dataset.id || next.querySelector(".tombstone")) entry.querySelector(".history")?.remove();
    replace(old, next);
    return localise(entry);
  }
  entry?.remove();
  adopt(fresh);
  list.insertBefore(fresh, [...list.children].find((other) => placeOf(other) > placeOf(fresh)) ?? null);
}

/** Drop what is far out of sight, so that a page left open does not grow for ever. */
export function trim() {
  const { top, bottom, height } = timeline.getBoundingClientRect();
  const margin = 2 * height;
  for (const [end, link, isFar] of [
    ["firstElementChild", earlier, (box) => box.bottom < top - margin],
    ["lastElementChild", later, (box) => box.top > bottom + margin],
  ]) {
    while (list.children.length > MOST_ENTRIES && isFar(list[end].getBoundingClientRect())) {
      if (list[end].querySelector(".editor")) break;
      keepingPlace(() => {
        list[end].remove();
        link.hidden = false;
      });
    }
  }
}

[...list.children].forEach(adopt);
divideDays();
if (matchMedia("(max-width: 52rem), (max-height: 40rem)").matches) {
  document.getElementById("pinned")?.removeAttribute("open");
}
const linked = document.getElementById("linked");
const firstNew = document.getElementById("new")?.parentElement;
const asked = new URLSearchParams(location.search);
if (linked) reveal(linked);
else if (firstNew && !["before", "after", "newest"].some((name) => asked.has(name))) openAt(firstNew);
else if (!asked.has("after")) timeline.scrollTop = timeline.scrollHeight;
notePosition();

timeline.addEventListener("scroll", notePosition, { passive: true });
// The composer grows, and a phone's keyboard comes and goes.
new ResizeObserver(() => following && goToNewest()).observe(timeline);
newest.addEventListener("click", (event) => {
  event.preventDefault();
  goToNewest();
});
