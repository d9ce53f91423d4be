import { act, person } from "./api.js";
import { refresh } from "./live.js";

// Who is waiting, and how long ago things were, change without an event.
const PRESENCE_MS = 10_000;

const home = document.getElementById("home");

home.addEventListener("click", async ({ target }) => {
  const { read, room, ack } = target.dataset;
  if (read) act("mark_read", { room_id: room, cursor: read, agent: person });
  if (ack) {
    await act("check_inbox", { author: person, ack, peek: true });
    refresh(home);
  }
});

setInterval(() => document.hidden || refresh(home), PRESENCE_MS);
