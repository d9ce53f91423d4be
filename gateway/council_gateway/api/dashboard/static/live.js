// One stream of events for the page, and the regions that follow it.
//
// <div id="x" data-live="message room"> is rendered again when an event of one of those families comes. It is
// taken from this page's address, or from its own data-source, at most once in data-pause milliseconds.
// A shared record's family is its kind, such as "skill". With data-poll, the region is also rendered every few
// seconds, for what changes without an event: who is waiting, and how long ago things were.
// Scripts can listen with `onEvent`, and can keep a region as it is by cancelling its `refreshing` event.

import { load } from "./api.js";

const RECONNECT_MS = 1000;
const PAUSE_MS = 300;
const POLL_MS = 4000;
// The node sends a heartbeat every 4 s. One that is frozen or cut off closes nothing: it only falls silent.
const SILENCE_MS = 10_000;
// A sign-in ends the one before it. A reload must wait for the new cookie, and not cancel the way to it.
const COOKIE_MS = 500;
const LEAVING_MS = 10_000;
const PRESS_MS = 600;
// A browser gives one host six connections, so a tab that nobody looks at gives its own back.
const HIDDEN_MS = 10_000;

const listeners = new Set();
const refreshers = new Map();
// The sources whose last rendering the node refused.
const refused = new Set();
let stream, retryTimer, hiddenTimer, silenceTimer, lostAt;
let heardAt = new Date();
let leavingUntil = 0;

/** A `reset` event comes whenever others may have been missed, and when the stream first opens. */
export const onEvent = (listener) => listeners.add(listener);

/** Calls of the returned function never overlap: any that come during one run cause one more. */
export function coalesced(work, pause = PAUSE_MS) {
  let running = false;
  let again = false;
  return async function run() {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work().catch(() => {}); // The connection notice speaks for a node that is away.
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    running = false;
  };
}

const sourceOf = (region) => region.dataset.source ?? "";

export function refresh(region) {
  const source = sourceOf(region);
  const pause = Number(region.dataset.pause ?? PAUSE_MS);
  if (!refreshers.has(source)) refreshers.set(source, coalesced(() => replaceRegions(source), pause));
  return refreshers.get(source)();
}

/** At once, for a change that the person has just made. */
export const redraw = (region) => replaceRegions(sourceOf(region));

// A link that is replaced between press and release loses its click.
let pressEnded;
addEventListener("pointerdown", () => {
  pressEnded = new Promise((resolve) => {
    addEventListener("click", () => setTimeout(resolve), { once: true, capture: true });
    setTimeout(resolve, PRESS_MS);
  });
});

// Of each source, the number of the newest request that has been shown. An older answer may come after it.
const shown = new Map();
let requests = 0;

async function replaceRegions(source) {
  const request = ++requests;
  const fresh = await load(source || location.href).catch((error) => {
    // A TypeError is the network's, which the stream notices. A page that came with an error says so itself.
    const isKnown = error instanceof TypeError || (!source && document.body.dataset.httpStatus !== "200");
    if (!(isKnown || shown.get(source) > request)) refused.add(source);
    showContact();
    throw error;
  });
  if (refused.delete(source)) showContact();
  await pressEnded;
  if (shown.get(source) > request) return;
  shown.set(source, request);
  for (const region of document.querySelectorAll("[data-live]")) {
    const next = sourceOf(region) === source && fresh.getElementById(region.id);
    if (next && next.innerHTML !== region.innerHTML) replaceContent(region, next);
  }
}

/** Keeps what the person has opened, and where the keyboard is. */
function replaceContent(region, next) {
  for (const details of region.querySelectorAll("details[id]")) {
    next.querySelector(`#${CSS.escape(details.id)}`)?.toggleAttribute("open", details.open);
  }
  const stops = () => [...region.querySelectorAll("a, button, input, select, summary")];
  const focused = stops().indexOf(document.activeElement);
  // In a list that changes its order, the same position would be another item's button.
  const ids = region.contains(document.activeElement) && document.activeElement.id
    ? [document.activeElement.id, document.activeElement.closest("[tabindex]")?.id, region.id] : [];
  if (!region.dispatchEvent(new Event("refreshing", { bubbles: true, cancelable: true }))) return;
  region.replaceChildren(...next.childNodes);
  (ids.map((id) => document.getElementById(id)).find(Boolean) ?? stops()[focused])?.focus({ preventScroll: true });
  region.dispatchEvent(new Event("refreshed", { bubbles: true }));
}

/** A region in a closed popover is left until that opens. */
function refreshAll(selector, within = document) {
  const regions = [...within.querySelectorAll(selector)].filter((it) => !it.closest("[popover]:not(:popover-open)"));
  new Map(regions.map((region) => [sourceOf(region), region])).forEach(refresh);
}

function dispatch(event) {
  const family = event.kind.startsWith("record.") ? event.subject.split("/")[0] : event.kind.split(".")[0];
  refreshAll(family === "reset" ? "[data-live]" : `[data-live~="${CSS.escape(family)}"]`);
  listeners.forEach((listener) => listener(event));
}

function showContact() {
  const notice = document.getElementById("connection");
  const text = lostAt
    ? `Contact with the node was lost. This is the page as of ${lostAt.toLocaleTimeString()}. Reconnecting…`
    : refused.size ? "This page is out of date: what it shows cannot be read now. It keeps trying." : "";
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
  document.body.toggleAttribute("data-unreadable", refused.has(""));
}

function disconnect() {
  clearTimeout(retryTimer);
  clearTimeout(silenceTimer);
  stream?.close();
  stream = undefined;
  delete document.body.dataset.connected;
}

const reload = () => setTimeout(() => location.reload(), Math.max(COOKIE_MS, leavingUntil - Date.now()));

/** A stream that is refused does not say why. A member's page may be one that strangers can read too. */
async function reloadIfSignedOut() {
  const response = await fetch(document.body.dataset.person ? "/" : location.href, { method: "HEAD" }).catch(() => {});
  if (response?.status === 401) reload();
}

function loseContact() {
  disconnect();
  lostAt ??= heardAt;
  showContact();
  retryTimer = setTimeout(connect, RECONNECT_MS);
}

function awaitWord() {
  clearTimeout(silenceTimer);
  silenceTimer = setTimeout(loseContact, SILENCE_MS);
}

function connect() {
  disconnect();
  const url = new URL(document.body.dataset.events, location.href);
  url.searchParams.set("heartbeat", "1");
  stream = new EventSource(url);
  awaitWord();
  const on = (name, listener) => stream.addEventListener(name, (message) => {
    heardAt = new Date();
    awaitWord();
    listener?.(JSON.parse(message.data));
  });
  const opened = () => {
    lostAt = undefined;
    showContact();
    document.body.dataset.connected = "";
    dispatch({ kind: "reset" });
  };
  on("ready", opened);
  on("reset", opened);
  on("heartbeat");
  on("message", dispatch);
  on("end", ({ error }) => {
    if (error?.code !== "unauthenticated") return;
    disconnect();
    reload();
  });
  stream.addEventListener("error", () => {
    if (stream.readyState === EventSource.CLOSED) reloadIfSignedOut();
    loseContact();
  });
}

function poll() {
  if (document.hidden || lostAt) return;
  refreshAll("[data-poll]");
  for (const source of refused) {
    const region = [...document.querySelectorAll("[data-live]")].find((it) => sourceOf(it) === source);
    if (region) refresh(region);
    else if (refused.delete(source)) showContact();
  }
}

if (document.body.dataset.events) {
  connect();
  addEventListener("pagehide", disconnect);
  document.addEventListener("toggle", ({ target }) => target.popover && refreshAll("[data-live]", target), true);
  addEventListener("beforeunload", () => (leavingUntil = Date.now() + LEAVING_MS));
  setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", () => {
    clearTimeout(hiddenTimer);
    if (document.hidden) hiddenTimer = setTimeout(disconnect, HIDDEN_MS);
    else if (!stream) connect();
  });
}
