import { act, newRequestId, person } from "./api.js";
import { redraw } from "./live.js";

const home = document.getElementById("home");

function actOn({ dismiss, resume, goOn }) {
  if (dismiss) return act("dismiss_needs", { ids: dismiss.split(" ") });
  if (resume) return act("signal_status", { room_id: resume, status: "active" });
  return act("post_to_room", { room_id: goOn, author: person, by_person: true, message: "Go on.", request_id: newRequestId() });
}

home.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-dismiss], [data-resume], [data-go-on]");
  if (!button) return;
  button.disabled = true;
  await actOn(button.dataset);
  button.disabled = false;
  document.dispatchEvent(new Event("dismissed"));
  redraw(home).catch(() => {}); // The connection notice speaks for a node that is away.
});
