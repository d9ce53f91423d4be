// The debate page: it follows the room, counts down to the deadline, and has the controls and the follow-up.

import { act, call, newRequestId, person } from "./api.js";
import { coalesced, refresh } from "./live.js";
import { startComposer } from "./room/composer.js";
import { followRoom } from "./room/follow.js";

const TICK_MS = 1000;
const READ_PAUSE_MS = 1000;
const UNITS = [[86_400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const room = document.getElementById("debate").dataset;
const progress = document.getElementById("progress");
const composer = document.getElementById("composer");
const update = () => refresh(progress); // The other regions come from the same address.

/** In the two largest units, as "2 h 5 min". */
function span(seconds) {
  const largest = UNITS.findIndex(([length]) => seconds >= length);
  return UNITS.slice(largest, largest + 2)
    .map(([length, unit], at) => `${Math.floor((at ? seconds % UNITS[largest][0] : seconds) / length)} ${unit}`)
    .join(" ");
}

function showDeadline() {
  const time = document.getElementById("deadline");
  if (!time) return;
  const deadline = new Date(time.dateTime);
  const isToday = deadline.toDateString() === new Date().toDateString();
  const seconds = Math.floor((deadline - Date.now()) / 1000);
  time.textContent = (isToday ? CLOCK : DAY_AND_CLOCK).format(deadline);
  document.getElementById("left").textContent = seconds > 0 ? `(${span(seconds)} left)` : "(time is up)";
}

const markRead = coalesced(async () => {
  const { latest } = document.querySelector("#summary [data-latest]").dataset;
  if (latest && !document.hidden) await call("mark_read", { room_id: room.id, cursor: latest, agent: person });
}, READ_PAUSE_MS);

progress.addEventListener("click", ({ target }) => {
  const action = target.dataset.control;
  if (!action) return;
  if (action === "stop" && !confirm("Stop this debate for good? It will have no final synthesis.")) return;
  act("control_debate", { room_id: room.id, action, request_id: newRequestId() });
});
progress.addEventListener("refreshed", showDeadline);
setInterval(showDeadline, TICK_MS);
showDeadline();

// The form is outside the regions that are redrawn, which would lose what is being typed.
const followUp = document.getElementById("follow-up");
if (followUp) {
  let requestId = newRequestId();
  progress.addEventListener("refreshed", () => (followUp.hidden = !document.getElementById("takes-follow-up")));
  followUp.addEventListener("input", () => (requestId = newRequestId()));
  followUp.addEventListener("submit", async (event) => {
    event.preventDefault();
    const question = followUp.elements.question.value;
    if (await act("follow_up_debate", { room_id: room.id, author: person, question, request_id: requestId })) {
      followUp.reset();
      update();
    }
  });
}

/** The node lists queued comments only with the debate, of which it may have no copy to show. */
function onPosted({ queued }, text) {
  update();
  if (!queued) return;
  const entry = document.getElementById("unsent-comment").content.cloneNode(true);
  entry.querySelector("[dir]").textContent = text;
  document.getElementById("unsent").append(entry);
}

followRoom(room, update);
if ("connected" in document.body.dataset) update();
if (composer) {
  startComposer(composer, room, onPosted);
  for (const id of ["queued", "rounds"]) {
    document.getElementById(id).addEventListener("refreshed", () => document.getElementById("unsent").replaceChildren());
  }
  document.getElementById("summary").addEventListener("refreshed", markRead);
  document.addEventListener("visibilitychange", markRead);
  markRead();
}
