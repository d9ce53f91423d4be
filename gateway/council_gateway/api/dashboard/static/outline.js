// Ticking, starting, editing and removing an outline's entries, and taking that back.

import { act, call, newRequestId } from "./api.js";
import { refresh } from "./live.js";
import { offerUndo } from "./undo.js";

const ACTION_FOR = { open: "uncheck", doing: "start", done: "check" };
const outline = document.getElementById("outline");

async function change(args, done, undo) {
  if (!(await act("edit_notebook", args))) return false;
  offerUndo(done, async () => {
    await undo();
    refresh(outline);
  });
  refresh(outline);
  return true;
}

const setStatus = (entry_id, status) => call("edit_notebook", { action: ACTION_FOR[status], entry_id });

async function putBack({ kind, prose, ref, status, after }, request_id) {
  const again = { action: "add", notebook_id: outline.dataset.notebook, kind, prose, ref_id: ref, request_id };
  const { entry_id } = await call("edit_notebook", again);
  if (status) await setStatus(entry_id, status);
  // If the entry before it has gone too, it stays at the end.
  await call("edit_notebook", { action: "move", entry_id, after_entry_id: after || null }).catch(() => {});
}

const actions = {
  async tick({ entry, status }, box) {
    const { checked } = box;
    const args = { action: checked ? "check" : "uncheck", entry_id: entry };
    if (!(await change(args, checked ? "Task done." : "Task reopened.", () => setStatus(entry, status)))) {
      box.checked = !checked;
    }
  },
  start: ({ entry, status }) => change({ action: "start", entry_id: entry }, "Task started.", () => setStatus(entry, status)),
  edit({ entry, prose }) {
    const fields = document.querySelector("#edit-entry form").elements;
    fields.entry_id.value = entry;
    fields.prose.value = prose;
  },
  remove(removed) {
    const attempt = newRequestId();
    change({ action: "remove", entry_id: removed.entry }, "Removed from the outline.", () => putBack(removed, attempt));
  },
};

outline.addEventListener("click", ({ target }) => {
  actions[target.dataset.action]?.(target.closest("li").querySelector("[data-entry]").dataset, target);
});
