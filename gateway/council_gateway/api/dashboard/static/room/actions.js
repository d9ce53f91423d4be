// Acting on a message or on the room. The page shows the outcome when its event comes.

import { act, call, person, tellIfQueued, toast } from "../api.js";
import { offerUndo } from "../undo.js";
import { onSubmit, say, submitOnCtrlEnter } from "./forms.js";
import { room } from "./timeline.js";

const QUOTED_CHARACTERS = 140;

const idOf = (entry) => entry.querySelector("article").dataset.id;
const react = (entry, emoji) =>
  act("react_to_message", { message_id: idOf(entry), emoji, author: person }).then(tellIfQueued);
const read = async (entry) => (await call("get_messages", { message_ids: [idOf(entry)] })).messages[0];
const tagsIn = (text) => text.split(",").map((tag) => tag.trim()).filter(Boolean);

async function retract(entry) {
  const message = { message_ids: [idOf(entry)], author: person };
  const done = await act("delete_messages", message);
  // If someone else was first, the retraction is not this person's to undo.
  if (done?.count) offerUndo("Retracted.", () => call("delete_messages", { ...message, restore: true }));
}

async function pin(entry) {
  const done = await act("pin_message", { room_id: room.id, message_id: idOf(entry) });
  if (!done) return;
  offerUndo(done.pinned ? "Pinned." : "Unpinned.", async () => {
    const { pinned } = (await call("read_room", { room_id: room.id })).room;
    if (pinned?.id !== (done.pinned ? done.message_id : undefined)) throw new Error("The pin has changed since.");
    await call("pin_message", { room_id: room.id, message_id: done.replaced ?? done.message_id });
  });
}

function chooseEmoji(entry, button) {
  const picker = document.getElementById("emoji");
  picker.onclick = ({ target }) => {
    if (target === picker) return;
    picker.hidePopover();
    react(entry, target.textContent);
  };
  picker.showPopover();
  const { left, bottom } = button.getBoundingClientRect();
  picker.style.left = `${Math.max(0, Math.min(left, innerWidth - picker.offsetWidth - 8))}px`;
  picker.style.top = `${Math.min(bottom + 4, innerHeight - picker.offsetHeight)}px`;
  picker.firstElementChild.focus();
}

async function edit(entry) {
  let original = await read(entry);
  if (entry.querySelector(".editor")) return;
  const form = document.getElementById("editor").content.firstElementChild.cloneNode(true);
  const { text } = form.elements;
  const close = () => {
    form.remove();
    entry.querySelector("article").focus({ preventScroll: true });
  };
  form.addEventListener("reset", close);
  form.addEventListener("keydown", ({ key }) => key === "Escape" && text.value === original.content && close());
  submitOnCtrlEnter(form);
  onSubmit(form, async () => {
    if (text.value === original.content) return close();
    const { id, content } = original;
    try {
      await call("update_message", { message_id: id, content: text.value, expected_content: content, author: person });
    } catch (error) {
      if (idOf(entry) === id) throw error;
      original = await read(entry);
      if (original.content !== text.value) {
        return say(form, "Someone changed this message meanwhile. Their text is above. Save again to replace it.");
      }
    }
    close();
  });
  text.value = original.content;
  entry.append(form);
  text.focus();
  form.scrollIntoView({ block: "nearest" });
}

/** Returns a function that opens the dialog. Only what the person changes in it is sent. */
function startManaging(dialog) {
  const form = dialog.querySelector("form");
  const { status, tags, archive } = form.elements;
  let was;
  form.addEventListener("reset", () => dialog.close());
  onSubmit(form, async ({ submitter }) => {
    const [before, after] = [was.tags, tags.value].map(tagsIn);
    const add_tags = after.filter((tag) => !before.includes(tag));
    const remove_tags = before.filter((tag) => !after.includes(tag));
    if (add_tags.length || remove_tags.length) await call("update_room", { room_id: room.id, add_tags, remove_tags });
    if (submitter === archive) {
      await call("archive_room", { room_id: room.id });
      toast("Archived. The snapshot is under Archives.");
    } else if (status.value !== was.status) {
      await call("signal_status", { room_id: room.id, status: status.value });
    }
    dialog.close();
  });
  return () => {
    was = { ...document.getElementById("summary").dataset };
    status.value = was.status;
    tags.value = was.tags;
    say(form, "");
    dialog.showModal();
  };
}

export function startActions(replyTo) {
  const actions = {
    reply(entry) {
      const { id } = entry.querySelector("article").dataset;
      const author = entry.querySelector(".author").textContent;
      replyTo({ id, label: `${author}: ${entry.querySelector(".prose").textContent.slice(0, QUOTED_CHARACTERS)}` });
    },
    choose: chooseEmoji,
    react: (entry, button) => react(entry, button.dataset.emoji),
    pin,
    edit: (entry) => edit(entry).catch((error) => toast(error.message)),
    retract,
    restore: (entry) => act("delete_messages", { message_ids: [idOf(entry)], author: person, restore: true }),
    resume: () => act("signal_status", { room_id: room.id, status: "active" }),
    manage: startManaging(document.getElementById("manage")),
  };
  document.getElementById("room").addEventListener("click", ({ target }) => {
    const button = target.closest("[data-action]");
    if (button) actions[button.dataset.action](button.closest(".entry"), button);
  });
}
