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

/** The first task of its list, and the change that would put it back where it is now. */
async function placeOf({ id, room, state }) {
  const tasks = [];
  let page;
  do {
    const found = await call("list_tasks", { room_id: room, state, page });
    tasks.push(...found.tasks);
    page = found.next_page;
  } while (page && !tasks.slice(0, -1).some((it) => it.id === id));
  const at = tasks.findIndex((it) => it.id === id);
  if (at < 0) throw new Error(`That task is no longer ${state}.`);
  // A task that is moved takes its neighbour's priority.
  const { priority } = tasks[at];
  const [ahead, behind] = [tasks[at - 1], tasks[at + 1]].map((it) => it?.priority === priority && it.id);
  const byPriority = priority ? { priority } : { clear: ["priority"] };
  return { first: tasks[0], back: ahead ? { behind: ahead } : behind ? { ahead_of: behind } : byPriority };
}

const ACTIONS = {
  add: (_, button) => openEditor(button),
  edit: (task, button) => openEditor(button, task),
  assign: (task, button) => openEditor(button, task, "assignee"),
  cancel: closeEditor,
  up: (task, button) => update(task, { ahead_of: button.dataset.other }),
  down: (task, button) => update(task, { behind: button.dataset.other }),
  async top(task) {
    const { first, back } = await placeOf(task);
    if (first.id === task.id) return toast(`“${task.title}” is already the first of its room's ${task.state} tasks.`);
    await update(task, { ahead_of: first.id });
    undoBy(`“${task.title}” is now the first of its room's ${task.state} tasks.`, task, back);
  },
  async unassign(task) {
    await update(task, { clear: ["assignee"] });
    undoBy(`“${task.title}” is no longer for ${task.assignee}.`, task, { assignee: task.assignee });
  },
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
    const text = `“${task.title}” is ${(await update(task, { state: "ready" })).state} again.`;
    if (task.state === "dropped") undoBy(text, task, { state: "dropped" });
    else toast(text);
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
