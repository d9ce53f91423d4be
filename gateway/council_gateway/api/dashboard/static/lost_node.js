// A node that is gone for good: what can be kept of it, and adopting its rooms or forgetting it.

import { call } from "./api.js";

const [dialog, title, text, list, problem, forget, adopt] =
  ["node", "title", "text", "rooms", "problem", "forget", "adopt"].map((part) => document.getElementById(`lost-${part}`));
const counted = ({ length }) => (length === 1 ? "1 room" : `${length.toLocaleString()} rooms`);

function show(sentence, { rooms = [], without_copy = [], failures = [] } = {}) {
  const lines = [
    ...rooms.map(({ room_id, node, as_of, missing }) =>
      `${room_id}: on ${node}, as of ${new Date(as_of).toLocaleString()}${missing.length ? `, without ${missing.join(", ")}` : ""}`),
    ...without_copy.map((room) => `${room}: no live node has a copy`),
    ...failures.map(({ item, message }) => `${item}: ${message}`),
  ];
  text.textContent = sentence;
  list.replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  list.hidden = !lines.length;
  forget.hidden = adopt.hidden = problem.hidden = true;
}

// An answer may come after the dialog has been opened for another node.
let latest;

/** The outcome stays in the dialog until the person closes it. */
async function attempt(meanwhile, request, then) {
  latest = request;
  show(meanwhile);
  try {
    const result = await request;
    if (latest === request) then(result);
  } catch (error) {
    if (latest !== request) return;
    show("");
    problem.textContent = error.message;
    problem.hidden = false;
  }
}

function offer(plan) {
  const { id: node, node: name, rooms } = plan;
  const kept = rooms.length
    ? `Adopting continues ${counted(rooms)} from these copies. What ${name} stored later is missing unless it returns.`
    : "No live node has a copy of any room of it.";
  show(`${kept} Forgetting drops it from every node's list, and frees the ids of its rooms.`, plan);
  forget.textContent = rooms.length ? "Delete the copies and forget" : "Forget";
  forget.hidden = false;
  adopt.hidden = !rooms.length;
  forget.onclick = () => {
    if (rooms.length && !confirm(`Delete the copies of ${counted(rooms)}? This cannot be undone.`)) return;
    attempt("Forgetting…", call("forget_node", { node, discard_copies: rooms.length > 0 }), () => show(`Forgot ${name}.`));
  };
  adopt.onclick = () => attempt("Adopting…", call("adopt_node", { node }), (done) => {
    const rest = done.forgotten ? `${name} is forgotten.` : `The others stay with ${name}. Try again once their mirrors are back.`;
    show(`Adopted ${counted(done.rooms)}. ${rest}`, done);
  });
}

document.addEventListener("click", ({ target }) => {
  const { lost, name } = target.closest("[data-lost]")?.dataset ?? {};
  if (!lost) return;
  title.textContent = `Is ${name} gone for good?`;
  attempt("Looking for copies of its rooms…", call("adopt_node", { node: lost, dry_run: true }), offer);
  dialog.showModal();
});
