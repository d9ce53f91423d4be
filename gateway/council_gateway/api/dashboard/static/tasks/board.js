// What the board's buttons do, and keeping the reader's place while it changes.

import { call, person, toast } from "../api.js";
import { release } from "../claims.js";
import { redraw } from "../live.js";
import { offerUndo } from "../undo.js";
import { closeEditor, openEditor } from "./editor.js";

const board = document.getElementById("board");
let busy = false;

const update = (task, changes) => call("update_task", { task_id: task.id, author: person, ...changes });

function undoBy(text, task, changes) {
  offerUndo(text, async () => {
    await update(task, changes);
    await redraw(board);
  });
}

const ACTIONS = {
  add: (_, button) => openEditor(button),
  edit: (task, button) => openEditor(button, task),
  assign: (task, button) => openEditor(button, task, "assignee"),
  cancel: closeEditor,
  up: (task, button) => update(task, { ahead_of: button.dataset.other }),
  down: (task, button) => update(task, { behind: button.dataset.other }),
  async top(task) {
    const [first] = (await call("list_tasks", { room_id: task.room, state: task.state, limit: 1 })).tasks;
    if (first && first.id !== task.id) await update(task, { ahead_of: first.id });
    toast(`“${task.title}” is now the first of its room's ${task.state} tasks.`);
  },
  unassign: (task) => update(task, { clear: ["assignee"] }),
  release,
  async drop(task) {
    // Undoing puts the task back on the board, but cannot give it back to its holder.
    if (task.holder && !confirm(`${task.holder} is working on this. Drop it, and tell them?`)) return;
    const { left_blocked: blocked } = await update(task, { state: "dropped" });
    const effect = blocked ? ` That leaves ${blocked} blocked.` : "";
    undoBy(`Dropped “${task.title}”.${effect}`, task, { state: "ready" });
  },
  async reopen(task) {
    if (task.state === "done" && !confirm("This is done. Reopen it, so that it is done again?")) return;
    toast(`“${task.title}” is ${(await update(task, { state: "ready" })).state} again.`);
  },
};
const LOCAL = new Set(["add", "edit", "assign", "cancel"]);

document.getElementById("tasks").addEventListener("click", async (event) => {
  const button = event.target.closest("[data-do]");
  if (!button || button.ariaDisabled) return;
  const action = button.dataset.do;
  const run = async () => ACTIONS[action]({ ...button.closest(".task")?.dataset }, button);
  if (LOCAL.has(action)) return run().catch((error) => toast(error.message));
  if (busy) return;
  busy = true;
  board.ariaBusy = "true";
  await run().catch((error) => toast(error.message));
  await redraw(board).catch(() => {}); // The connection notice speaks for a node that is away.
  busy = false;
  board.ariaBusy = null;
  if (action === "up" || action === "down") document.getElementById(button.id)?.scrollIntoView({ block: "nearest" });
});

// Tasks come and go above those in view. Most of those in view stay where they are on the screen.
const scroller = board.closest(".board-scroller") ?? document.scrollingElement;
let inView = [];

board.addEventListener("refreshing", () => {
  const top = Math.max(0, scroller.getBoundingClientRect().top);
  inView = [...board.querySelectorAll(".task")]
    .map((it) => ({ id: it.id, state: it.dataset.state, box: it.getBoundingClientRect() }))
    .filter(({ box }) => scroller.scrollTop && box.bottom > top && box.top < top + scroller.clientHeight);
});

board.addEventListener("refreshed", () => {
  const shifts = inView
    .map(({ id, state, box }) => [board.querySelector(`#${id}[data-state="${state}"]`), box])
    .filter(([row]) => row)
    .map(([row, box]) => row.getBoundingClientRect().top - box.top)
    .sort((a, b) => a - b);
  if (shifts.length) scroller.scrollTop += shifts[shifts.length >> 1];
});
