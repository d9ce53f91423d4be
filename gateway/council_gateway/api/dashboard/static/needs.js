// What needs the person, on every page: the count in the title, and the browser's notifications.

import { call, person } from "./api.js";
import { coalesced, onEvent } from "./live.js";

const PAUSE_MS = 1000;
// A hidden tab gives its stream of events back, so it has to ask.
const HIDDEN_POLL_MS = 10_000;
const MOST_AT_ONCE = 3;
const MOST_REMEMBERED = 2000;
const TOLD = `needs told ${person}`;
const MATTERS = /^(reset$|(need|question|room|node|debate|outbox)\.|message\.(?!reacted|linked|unlinked))/;
const TITLES = {
  question: ({ who }) => `${who} has a question`,
  mention: ({ who }) => `${who} mentioned you`,
  reply: ({ who }) => `${who} replied to you`,
  stopped: () => "A room is waiting for a person",
  returned: () => "Your post could not be delivered",
  debate: () => "A debate has ended",
};

const title = document.title;
// Browsers have these only over HTTPS and on localhost.
const permission = () => (isSecureContext ? globalThis.Notification?.permission : undefined);

/** The items that no tab of this browser has seen yet. */
function takeNew(items) {
  const told = new Set(JSON.parse(localStorage.getItem(TOLD)) ?? items.map(({ id }) => id));
  const fresh = items.filter(({ id }) => !told.has(id));
  localStorage.setItem(TOLD, JSON.stringify([...told, ...fresh.map(({ id }) => id)].slice(-MOST_REMEMBERED)));
  return fresh;
}

function notify(heading, body, tag, path) {
  new Notification(heading, { body, tag, icon: "/static/icon.svg" }).addEventListener("click", () => {
    focus();
    location.assign(path);
  });
}

function announce(items) {
  if (items.length > MOST_AT_ONCE) return notify(`${items.length} new things need you`, "", "needs", "/");
  for (const item of items) {
    // A notification may show on a locked screen.
    if (item.private) notify("A private room needs you", "", item.id, item.path);
    else notify(TITLES[item.kind](item), `${item.room_id}: ${item.text}`, item.id, item.path);
  }
}

const look = coalesced(async () => {
  const { items, more } = await call("list_needs");
  document.title = items.length ? `(${items.length}${more ? "+" : ""}) ${title}` : title;
  const fresh = takeNew(items);
  if (permission() === "granted" && !document.hasFocus()) announce(fresh);
}, PAUSE_MS);

/** A page's <button data-offer-notifications> shows for as long as the person has not chosen. */
const offer = () => document.body.toggleAttribute("data-may-ask", permission() === "default");

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-offer-notifications]")) Notification.requestPermission().then(offer);
});
onEvent(({ kind }) => MATTERS.test(kind) && look());
setInterval(() => "connected" in document.body.dataset || !document.hidden || look(), HIDDEN_POLL_MS);
// A returned post belongs to no room, so no event tells of its going.
document.addEventListener("dismissed", look);
offer();
look();
