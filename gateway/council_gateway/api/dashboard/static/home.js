import { act, person } from "./api.js";
import { refresh } from "./live.js";

const home = document.getElementById("home");

home.addEventListener("click", async ({ target }) => {
  const { read, room, ack } = target.dataset;
  if (read) act("mark_read", { room_id: room, cursor: read, agent: person });
  if (ack) {
    await act("check_inbox", { author: person, ack, peek: true });
    refresh(home);
  }
});
