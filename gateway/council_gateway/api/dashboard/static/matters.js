// A matter's tasks, the verdicts on automatic links and on proposals to share, and keeping up with the archive.

import { act, call, person, tellIfQueued } from "./api.js";
import { refresh } from "./live.js";
import { offerUndo } from "./undo.js";

const SYNCED_MS = 30_000;

const brief = document.getElementById("brief");
const { matter } = brief?.dataset ?? {};

function changed(text, undo) {
  offerUndo(text, async () => {
    await undo();
    refresh(brief);
  });
  refresh(brief);
}

async function judge({ conversation }, status) {
  const link = { matter, kind: "conversation", target: conversation, reason: `${status} by ${person}` };
  if (!(await act("link_context", { ...link, status }))) return;
  changed(`Conversation ${status}.`, () => call("link_context", { ...link, status: "auto" }));
}

/** A note closes the task, so retracting that note opens it again. */
async function close({ task, topic }, status, body) {
  const note = await act("remember", { matter, kind: "task", topic, body, status, reply_to: task, author: person });
  if (note && !tellIfQueued(note)) changed(`${body} ${topic}`, () => call("delete_messages", { message_ids: [note.note_id], author: person }));
}

const actions = {
  confirm: (link) => judge(link, "confirmed"),
  reject: (link) => judge(link, "rejected"),
  finish: (task) => close(task, "done", "Done."),
  remove: (task) => close(task, "cancelled", "Removed."),
  async edit({ task, topic, status }) {
    // The page may have only the beginning of its text.
    const [whole] = (await act("get_messages", { message_ids: [task] }))?.messages ?? [];
    if (!whole) return;
    const dialog = document.getElementById("edit-task");
    const values = { rewords: task, topic, status, body: whole.content.slice(topic.length + 1) };
    for (const [name, value] of Object.entries(values)) dialog.querySelector("form").elements[name].value = value;
    dialog.showModal();
  },
};

brief?.addEventListener("click", ({ target }) => actions[target.dataset.action]?.(target.parentElement.dataset));

document.getElementById("main").addEventListener("click", async ({ target }) => {
  const proposal = target.dataset.answer;
  if (!proposal) return;
  if (await act("update_matter", { matter, proposal })) refresh(document.getElementById("matter-head"));
});

// The event stream says nothing of the archive, which changes only every few minutes.
setInterval(() => {
  if (!document.hidden) document.querySelectorAll("[data-live~=conversation]").forEach(refresh);
}, SYNCED_MS);
