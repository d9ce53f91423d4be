// Moving the reader's mark over what has been on screen. It never goes back, and skips nothing unless they ask.

import { call, person } from "../api.js";
import { coalesced } from "../live.js";
import { isFollowing, list, openAt, placeOf, room, timeline } from "./timeline.js";

const PAUSE_MS = 1000;

const summary = () => document.getElementById("summary").dataset;
const keepsMark = Boolean(document.getElementById("composer")) && !("filtered" in room);
const address = new URL(location.href);
// A link may lead past the first unread message. Until the reader has been there, nothing becomes read.
let firstSkipped = address.searchParams.has("newest") ? 0 : Number(summary().firstUnread);
let readTo = 0;
let marked, isHeld;

function onScreen() {
  const { top, bottom } = timeline.getBoundingClientRect();
  return [...list.children].filter((entry) => {
    const end = entry.getBoundingClientRect().bottom;
    return end > top && end <= bottom + 1;
  });
}

const markRead = coalesced(async () => {
  if (!keepsMark || isHeld || document.hidden) return;
  const seen = onScreen();
  if (seen.length && placeOf(seen[0]) <= firstSkipped) firstSkipped = 0;
  if (firstSkipped) return;
  readTo = Math.max(readTo, Number(summary().readTo));
  const place = placeOf(seen.at(-1));
  // The latest may be an edit of an early message. With no mark to compare with, only the end is sure to be ahead.
  const cursor = isFollowing() ? summary().latest : readTo && place > readTo && seen.at(-1).dataset.lineage;
  if (!cursor || cursor === marked) return;
  await call("mark_read", { room_id: room.id, cursor, agent: person });
  marked = cursor;
  if (readTo) readTo = Math.max(readTo, place);
}, PAUSE_MS);

/** While the page is being brought up to date, its summary may be ahead of its messages. */
export function holdReading(held) {
  isHeld = held;
  if (!held) markRead();
}

export function readToTheEnd() {
  firstSkipped = 0;
  markRead();
}

/** For messages that came while nobody was looking: the page stops at the first of them. */
export function showMissed() {
  const first = [...list.children].find((entry) => placeOf(entry) === Number(summary().firstUnread));
  if (first) openAt(first);
}

// Otherwise a reload would skip what has come since.
if (address.searchParams.has("newest")) {
  address.searchParams.delete("newest");
  history.replaceState(null, "", address);
}
timeline.addEventListener("scroll", markRead, { passive: true });
document.addEventListener("visibilitychange", markRead);
document.getElementById("newest").addEventListener("click", readToTheEnd);
