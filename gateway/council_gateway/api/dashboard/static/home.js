// The buttons of "Needs you".

import { act, call, newRequestId, person } from "./api.js";
import { redraw } from "./live.js";
import { offerUndo } from "./undo.js";

const home = document.getElementById("home");

async function showChange() {
  document.dispatchEvent(new Event("dismissed"));
  await redraw(home).catch(() => {}); // The connection notice speaks for a node that is away.
}

async function dismiss(ids, isForGood) {
  if (isForGood && !confirm("Delete this text for good? It is kept nowhere else.")) return;
  if (!(await act("dismiss_needs", { ids })) || isForGood) return;
  offerUndo(ids.length > 1 ? `Dismissed ${ids.length} items.` : "Dismissed.", async () => {
    await call("dismiss_needs", { ids, restore: true }).finally(showChange);
  });
}

function actOn(button) {
  const { dismiss: ids, resume, goOn } = button.dataset;
  if (ids) return dismiss(ids.split(" "), "forGood" in button.dataset);
  if (resume) return act("signal_status", { room_id: resume, status: "active" });
  // The button stays until the page is drawn again, and a second press must not post again.
  const request_id = (button.requestId ??= newRequestId());
  return act("post_to_room", { room_id: goOn, author: person, by_person: true, message: "Go on.", request_id });
}

home.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-dismiss], [data-resume], [data-go-on]");
  if (!button) return;
  await actOn(button);
  await showChange();
});
