// Keeping the page level with the room. One request is under way at a time, so answers apply in order.

import { load } from "../api.js";
import { coalesced, onEvent } from "../live.js";
import { followRoom } from "./follow.js";
import { holdReading, showMissed } from "./reading.js";
import {
  earlier, isFollowing, keepingPlace, later, list, placeOf, put, replace, room, timeline, trim,
} from "./timeline.js";

const PAUSE_MS = 20;
const RETRY_MS = 2000;
const CHANGED_AT_ONCE = 40;
const LOAD_AHEAD = "600px";

const wanted = new Set();
const changed = new Set();
// Those of the changed whose text is new, and so is every quotation of it.
const reworded = new Set();
const unreachable = document.getElementById("unreachable");
let retryTimer;
let hasConnected = "connected" in document.body.dataset;
// Whether what comes next was posted while the page was cut off.
let wasCutOff = false;

function urlOf(parameters) {
  const url = new URL(room.url, location.href);
  for (const [name, value] of [["update", ""], ...parameters]) url.searchParams.append(name, value);
  return url;
}

// As when a mirror answers for the room's owner.
const isWarned = (page = document) => "warned" in page.getElementById("summary").dataset;

/** Every answer also has the room's summary, pin and pending posts. */
async function fetchEntries(parameters) {
  const fresh = await load(urlOf(parameters));
  if (isWarned() && !isWarned(fresh)) wanted.add(catchUp);
  // No event names the messages that lose and gain the pin.
  const pins = [document, fresh].map((page) => page.getElementById("pin").dataset.message);
  if (pins[0] !== pins[1]) {
    pins.filter(Boolean).forEach((id) => changed.add(id));
    wanted.add(loadChanged);
  }
  keepingPlace(() => {
    for (const id of ["summary", "pending", "pin"]) replace(document.getElementById(id), fresh.getElementById(id));
  });
  const { children, dataset } = fresh.getElementById("entries");
  return { entries: [...children], hasEarlier: "earlier" in dataset, hasLater: "later" in dataset };
}

async function loadEarlier() {
  const first = list.firstElementChild;
  const { entries, hasEarlier } = await fetchEntries(first ? [["before", placeOf(first)]] : []);
  keepingPlace(() => {
    entries.forEach(put);
    earlier.hidden = !hasEarlier;
  });
}

async function loadLater() {
  const live = later.hidden;
  const { entries, hasLater } = await fetchEntries([["after", placeOf(list.lastElementChild)]]);
  const append = () => {
    entries.forEach(put);
    if (!live) later.hidden = !hasLater;
  };
  const missed = live && entries.length && isFollowing() && (document.hidden || wasCutOff);
  keepingPlace(append, { arrived: live ? entries.length : 0 });
  if (missed) showMissed();
  if (live && hasLater) wanted.add(loadNew);
}

const loadNew = () => later.hidden && loadLater();

function isInRange(entry) {
  const place = placeOf(entry);
  return (earlier.hidden || place >= placeOf(list.firstElementChild)) && place <= placeOf(list.lastElementChild);
}

async function loadChanged() {
  const ids = [...changed].slice(0, CHANGED_AT_ONCE);
  ids.forEach((id) => changed.delete(id));
  if (!ids.length) return;
  const anyReworded = ids.filter((id) => reworded.delete(id)).length > 0;
  const { entries } = await fetchEntries(ids.map((id) => ["changed", id]));
  keepingPlace(() => entries.filter(isInRange).forEach(put));
  for (const { dataset } of anyReworded ? entries : []) {
    for (const quotation of list.querySelectorAll(`[data-refers="${CSS.escape(dataset.lineage)}"]`)) {
      changed.add(quotation.closest(".entry").dataset.lineage);
    }
  }
  if (changed.size) wanted.add(loadChanged);
}

/** Read again all that is on the page, and drop what is no longer there. */
async function catchUp() {
  const last = placeOf(list.lastElementChild);
  let done = earlier.hidden ? 0 : placeOf(list.firstElementChild) - 1;
  while (last && done < last) {
    const { entries, hasLater } = await fetchEntries([["after", done]]);
    const reached = hasLater ? placeOf(entries.at(-1)) : last;
    const kept = new Set(entries.map(placeOf));
    keepingPlace(() => {
      for (const entry of [...list.children]) {
        const place = placeOf(entry);
        if (place > done && place <= reached && !kept.has(place)) entry.remove();
      }
      entries.filter((entry) => placeOf(entry) <= last).forEach(put);
    });
    done = reached;
  }
  wanted.add(loadNew);
}

const work = coalesced(async () => {
  clearTimeout(retryTimer);
  holdReading(true);
  try {
    for (const job of wanted) {
      wanted.delete(job);
      await job();
      trim();
    }
  } catch {
    // If it is this node that is away, the page's own notice says so.
    unreachable.hidden = !("connected" in document.body.dataset);
    wasCutOff = true;
    wanted.add(catchUp);
    retryTimer = setTimeout(work, RETRY_MS);
    return;
  }
  unreachable.hidden = true;
  wasCutOff = false;
  if (isWarned()) retryTimer = setTimeout(() => want(loadSummary), RETRY_MS);
  watchEnds();
  holdReading(false);
}, PAUSE_MS);

function want(job) {
  wanted.add(job);
  work();
}

const loadSummary = () => fetchEntries([["before", 0]]);

/** Whether the filters leave this message. */
export const passesFilters = async (id) => (await load(urlOf([["changed", id]]))).querySelector(".entry") !== null;

const ends = new IntersectionObserver(
  (seen) => seen.filter((end) => end.isIntersecting).forEach(({ target }) => want(loaderOf(target))),
  { root: timeline, rootMargin: LOAD_AHEAD },
);
const loaderOf = (link) => (link === earlier ? loadEarlier : loadLater);

/** Observing anew reports an end that is still in sight. */
function watchEnds() {
  ends.disconnect();
  [earlier, later].forEach((link) => ends.observe(link));
}

function follow(event) {
  switch (event.kind) {
    case "message.posted":
    case "message.moved":
      return want(later.hidden ? loadNew : loadSummary);
    case "question.answered":
    case "question.expired":
    case "question.withdrawn":
    case "message.reacted":
    case "message.linked":
    case "message.unlinked":
      changed.add(event.subject);
      return want(loadChanged);
    case "message.edited":
    case "message.retracted":
    case "message.restored":
      // An edit can take a message out of what the filters leave.
      if ("filtered" in room) return want(catchUp);
      changed.add(event.subject);
      reworded.add(event.subject);
      return want(loadChanged);
    case "reset":
      wasCutOff ||= hasConnected;
      hasConnected = true;
      return want(catchUp);
    case "message.purged":
    case "message.departed":
      return want(catchUp);
    default:
      if (/^(room|outbox)\./.test(event.kind)) want(loadSummary);
  }
}

for (const link of [earlier, later]) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    want(loaderOf(link));
  });
}
watchEnds();
followRoom(room, follow);
// The room's owner may have gone, or come back.
onEvent(({ kind }) => kind === "node.changed" && want(loadSummary));
if (hasConnected) want(catchUp);
