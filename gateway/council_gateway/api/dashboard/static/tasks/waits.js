// Choosing what a task waits for, among the open tasks of its room.

import { call } from "../api.js";

const ID = /^#?([0-9a-f]{8}[0-9a-f-]*)$/;

const search = document.getElementById("task-search");
const choices = document.getElementById("task-choices");
const note = document.getElementById("task-choices-note");
// The room whose tasks are offered, and the task that cannot wait for itself.
let scope = {};

export const chosen = () => [...choices.querySelectorAll(":checked")].map((box) => box.value);

function offer(id, title, checked = false) {
  if (id === scope.own || choices.querySelector(`[value="${id}"]`)) return;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const label = make("label");
  label.append(
    make("input", { type: "checkbox", value: id, checked }),
    make("bdi", { textContent: title }),
    make("code", { textContent: id.slice(0, 8), className: "muted" }),
  );
  choices.append(label);
}

export function startChoosing(ids, titles) {
  scope = {};
  search.value = note.textContent = "";
  choices.replaceChildren();
  for (const id of ids) offer(id, titles[id] ?? "", true);
}

export async function offerTasksOf(room, own) {
  const asked = (scope = { room, own });
  if (!room) return;
  const found = await call("list_tasks", { room_id: room }).catch((error) => ({ error }));
  if (asked !== scope) return;
  if (found.error) return void (note.textContent = found.error.message);
  const open = found.tasks.filter(({ state }) => state !== "done" && state !== "dropped");
  for (const { id, title } of open) offer(id, title);
  const { taken, ready, blocked } = found.counts;
  const isCut = open.length < taken + ready + blocked;
  note.textContent = isCut ? `These are the first ${open.length}. Type the id of any other.` : "";
  narrow();
}

function narrow() {
  const words = search.value.toLowerCase().replace(/^#/, "").split(/\s+/);
  for (const label of choices.children) {
    const text = `${label.textContent.toLowerCase()} ${label.control.value}`;
    label.hidden = !label.control.checked && !words.every((word) => text.includes(word));
  }
}

search?.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
search?.addEventListener("input", async () => {
  narrow();
  const [asked, id] = [scope, ID.exec(search.value.trim().toLowerCase())?.[1]];
  if (!id || !asked.room) return;
  const found = await call("list_tasks", { room_id: asked.room, task_id: id }).catch(() => {});
  if (found && asked === scope) offer(found.tasks[0].id, found.tasks[0].title);
});
