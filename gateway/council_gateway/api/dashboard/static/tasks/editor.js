// The dialog in which a task is added or changed.

import { call, newRequestId, person, tellIfQueued, toast } from "../api.js";
import { redraw } from "../live.js";
import { onSubmit, say, submitOnCtrlEnter } from "../room/forms.js";
import { chosen, offerTasksOf, startChoosing } from "./waits.js";

const BLANK = { title: "", details: "", assignee: "", priority: 0, paths: [], after: [] };

const board = document.getElementById("board");
const dialog = document.getElementById("task-dialog");
const form = dialog?.querySelector("form");
const fields = form?.elements;
// The task being changed, what the fields held at first, and the id of the button that opened them.
let task, initial, openerId, requestId;

const typed = () => ({
  title: fields.title.value.trim(),
  details: fields.details.value,
  assignee: fields.assignee.value.trim(),
  priority: Number(fields.priority.value),
  paths: fields.paths.value.split("\n").map((it) => it.trim()).filter(Boolean),
  after: chosen(),
});

export const closeEditor = () => dialog.close();

/** With no `row`, for a new task. What was typed for one is kept if the dialog is closed by mistake. */
export async function openEditor(opener, row, field = "title") {
  const whole = row && (await call("list_tasks", { room_id: row.room, task_id: row.id, with_titles: true }));
  if (dialog.open) return;
  const isDraft = !row && initial && !task;
  [task, openerId] = [whole?.tasks[0], opener.id];
  if (!isDraft) fill(task ?? BLANK, whole?.titles ?? {});
  say(form, "");
  dialog.showModal();
  (fields.room_id.value ? fields[field] : fields.room_id).focus();
  await Promise.all([offerTasksOf(fields.room_id.value, task?.id), offerAgents()]);
}

function fill(values, titles) {
  document.getElementById("task-dialog-title").textContent = task ? `Task ${task.id.slice(0, 8)}` : "New task";
  for (const name of ["title", "details", "assignee", "priority"]) fields[name].value = values[name] ?? "";
  fields.paths.value = values.paths.join("\n");
  fields.room_id.value = task?.room_id ?? fields.room_id.defaultValue;
  fields.room_id.disabled = Boolean(task);
  const notice = document.getElementById("task-held");
  notice.hidden = !task?.holder;
  notice.textContent = `${task?.session ?? task?.holder} holds it, and loses it if you assign it to another or make it wait.`;
  startChoosing(values.after, titles);
  [initial, requestId] = [typed(), newRequestId()];
}

async function offerAgents() {
  const { agents } = await call("who_is_here");
  const names = new Set(agents.flatMap((it) => [it.name, it.session ?? it.name]));
  document.getElementById("task-agents").replaceChildren(...[...names].sort().map((name) => new Option(name, name)));
}

/** Only what the person changed is sent, so what an agent changed meanwhile stays. */
function save() {
  const changed = Object.entries(typed()).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(initial[name]));
  const isEmpty = ([name, value]) => name !== "title" && (!value || value.length === 0);
  const given = { author: person, ...Object.fromEntries(changed.filter((it) => !isEmpty(it))) };
  if (!task) return call("add_task", { room_id: fields.room_id.value, request_id: requestId, ...given });
  const clear = changed.filter(isEmpty).map(([name]) => name);
  return changed.length ? call("update_task", { task_id: task.id, clear, ...given }) : {};
}

if (dialog) {
  submitOnCtrlEnter(form);
  // Sending the same again after a lost answer adds no second task.
  form.addEventListener("input", () => (requestId = newRequestId()));
  fields.room_id.addEventListener("change", () => {
    startChoosing([], {});
    offerTasksOf(fields.room_id.value);
  });
  onSubmit(form, async () => {
    const saved = await save();
    const added = task ? "" : `Added task ${saved.task_id.slice(0, 8)} to ${saved.room_id}. It is ${saved.state}. `;
    const doubt = saved.assignee_unknown ? `No agent named ${fields.assignee.value} is known. Check the name.` : "";
    if (!tellIfQueued(saved) && (added || doubt)) toast(added + doubt);
    if (!task) fields.room_id.defaultValue = saved.room_id;
    initial = undefined;
    dialog.close();
    redraw(board).catch(() => {});
  });
  // An update may have replaced the button that opened it.
  dialog.addEventListener("close", () => {
    const opener = document.getElementById(openerId) ?? document.getElementById(`task-${task?.id}`) ?? board;
    if (!dialog.open) opener.focus({ preventScroll: true });
  });
}
