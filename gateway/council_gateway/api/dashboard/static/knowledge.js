// The controls of the notebook, the skills and the matters.

import { call, newRequestId, person, tellIfQueued, toast } from "./api.js";
import { refresh } from "./live.js";

const HEADING = /^\s*#{1,6}\s/;

const redraw = () => refresh(document.querySelector("main [data-live]:not([data-source])"));

/** The address holds the whole view, so that live updates, reloads and links all keep it. */
function show(query) {
  history.replaceState(null, "", `?${query}`);
  redraw();
}

// What a <form data-does="name"> does with its fields.
const submissions = {
  async createOutline(fields) {
    const { notebook_id } = await call("edit_notebook", { ...fields, action: "create" });
    location.assign(`/notebook?${new URLSearchParams({ notebook: notebook_id })}`);
  },
  async createMatter(fields) {
    await call("create_matter", fields);
    location.assign(`/matters?${new URLSearchParams({ matter: fields.name })}`);
  },
  addEntry: (fields) =>
    call("edit_notebook", { ...fields, action: "add", kind: HEADING.test(fields.prose) ? "prose" : "task" }),
  editEntry: (fields) => call("edit_notebook", { ...fields, action: "update" }),
  rewordTask: (fields) => call("remember", { ...fields, kind: "task", author: person }).then(tellIfQueued),
  async addReference(fields) {
    const { added } = await call("edit_notebook", { ...fields, action: "add", kind: "ref" });
    toast(added[0].new ? "Added to the outline." : "It was in that outline already.");
  },
  async postNote(fields) {
    await call("post_to_room", { ...fields, message_type: "note", author: person, by_person: true });
    toast(`Posted to ${fields.room_id}.`);
  },
};

for (const form of document.querySelectorAll("form[data-does]")) {
  const problem = form.querySelector("[role=alert]");
  const button = form.querySelector("button:not([type])");
  // Sending the same thing again, after an answer was lost, must not do it twice.
  let attempt;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.disabled) return;
    const fields = Object.fromEntries(new FormData(form));
    const sent = JSON.stringify(fields);
    if (attempt?.sent !== sent) attempt = { sent, id: newRequestId() };
    button.disabled = problem.hidden = true;
    try {
      await submissions[form.dataset.does]({ ...fields, request_id: attempt.id });
      attempt = undefined;
      form.reset();
      form.closest("dialog")?.close();
      redraw();
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
    }
    button.disabled = false;
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}

for (const form of document.querySelectorAll("form[data-filters]")) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    // No type ticked means the usual ones, which the boxes should then show.
    if (form.elements.types && !query.has("types")) location.assign(`?${query}`);
    else show(query);
  });
}

const main = document.getElementById("main");

main.addEventListener("click", ({ target }) => {
  if (target.matches("[data-closes]")) target.closest("dialog").close();
  const { message } = target.dataset;
  if (message) document.querySelector("#add-to-outline [name=ref_id]").value = message;
});

// `toggle` does not bubble, and also comes when a refresh puts an open skill back.
main.addEventListener(
  "toggle",
  ({ target }) => {
    const { skill } = target.dataset;
    const query = new URLSearchParams(location.search);
    if (!skill || query.has("open", skill) === target.open) return;
    if (target.open) query.append("open", skill);
    else query.delete("open", skill);
    show(query);
  },
  { capture: true },
);
