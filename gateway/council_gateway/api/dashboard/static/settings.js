// The name to post under, and an operator's notifications, keys, invitations and peers.

import { act, call, toast } from "./api.js";
import { refresh } from "./live.js";

const byId = (id) => document.getElementById(id);
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const reread = () => ["keys", "open-invitations"].map(byId).filter(Boolean).forEach((part) => refresh(part));

function confirmed(verb, subject, consequence) {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = `${verb} ${subject}?`;
  byId("confirm-text").textContent = consequence;
  byId("confirm-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function reveal(title, advice, secret, notes) {
  const fill = (text) => (byId("secret-text").textContent = byId("secret-copy").dataset.copy = text);
  byId("secret-title").textContent = title;
  byId("secret-advice").textContent = advice;
  byId("secret-notes").textContent = notes.join("\n");
  fill(secret);
  byId("secret").onclose = () => fill("");
  byId("secret").showModal();
}

const revealKey = ({ key, info, notes, warnings }) =>
  reveal(`The key of ${info.name}`, "Copy it now: it is shown only this once.", key, [...notes, ...warnings]);

/** What the work returns or throws is said inside the form, which keeps its values. */
function onSubmit(id, work) {
  const form = byId(id);
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [notice, button] = [form.querySelector(".notice"), form.querySelector("button:not([type])")];
    button.disabled = true;
    const outcome = await work(Object.fromEntries(new FormData(form)), form).catch((error) => error);
    button.disabled = false;
    notice.textContent = outcome?.message ?? outcome ?? "";
    notice.classList.toggle("bad", outcome instanceof Error);
    notice.hidden = !outcome;
    reread();
  });
}

onSubmit("name-form", async ({ person }) => {
  const response = await fetch(`/settings/name?${new URLSearchParams({ name: person })}`, { method: "POST" });
  const { name, error } = await response.json();
  if (error) throw new Error(error.message);
  toast(`You now post as ${name}.`);
});

onSubmit("key-form", async (fields, form) => {
  const grants = ["projects", "rooms"].map((kind) => [kind, lines(fields[kind])]);
  const issued = await call("add_key", {
    name: fields.name,
    operator: fields.role === "operator",
    person: fields.role === "person",
    read_only: fields.role === "reader",
    private_rooms: "private_rooms" in fields,
    expires: fields.expires.trim() || undefined,
    ...Object.fromEntries(grants.filter(([, names]) => names.length)),
  });
  form.reset();
  byId("add-key").close();
  revealKey(issued);
});

onSubmit("allow-form", async ({ name, rooms }) => {
  const { info, unknown_rooms, warnings } = await call("allow_key", { name, rooms: lines(rooms) });
  const reach = `The key of ${name} now reaches ${info.rooms.join(", ") || "all public rooms"}.`;
  const remarks = [...unknown_rooms.map((room) => `No room has the id “${room}” yet.`), ...warnings];
  if (remarks.length) return [reach, ...remarks].join(" ");
  byId("allow-key").close();
  toast(reach);
});

onSubmit("join-form", async (fields, form) => {
  const leaving = "switch" in fields;
  const consequence = "If the token is for another mesh, this node loses its present peers until it is invited back.";
  if (leaving && !(await confirmed("Leave", "this mesh", consequence))) return;
  const { state, reached, seeds, notes } = await call("join_mesh", { token: fields.token.trim(), switch: leaving });
  form.reset();
  if (state === "joined") return [`Joined the mesh with ${reached.join(", ")}.`, ...notes].join(" ");
  const problems = seeds.filter((seed) => seed.problem).map((seed) => `${seed.seed}: ${seed.problem}`);
  return ["The token is stored, but no node has answered yet. This node keeps trying.", ...problems, ...notes].join(" ");
});

onSubmit("notify-form", async () => {
  const { targets, warnings } = await call("try_notifications");
  const outcomes = targets.map(({ position, scheme, problem }) => `URL ${position} (${scheme}): ${problem ?? "sent"}.`);
  const text = [...outcomes, ...warnings].join(" ");
  return targets.some((target) => target.problem) ? new Error(text) : text;
});

const actions = {
  cancel: () => document.querySelector("dialog[open]").close(),
  allow({ name }) {
    const form = byId("allow-form");
    form.reset();
    form.elements.name.value = name;
    form.querySelector(".notice").hidden = true;
    byId("allow-key").showModal();
  },
  async rotate({ name }) {
    const consequence = "Its present secret stops working on every node, and you get a new one to hand over.";
    if (!(await confirmed("Rotate", `the key of ${name}`, consequence))) return;
    const issued = await act("rotate_key", { name });
    if (issued) revealKey(issued);
  },
  async revoke({ name, issuer }) {
    const consequence = "It stops working on every node. This cannot be undone.";
    if (!(await confirmed("Revoke", `the key of ${name}`, consequence))) return;
    const revoked = await act("revoke_key", { name, issued_by: issuer });
    if (revoked) toast([`Revoked the key of ${name}.`, ...revoked.warnings].join(" "));
  },
  async invite() {
    const invitation = await act("invite_node", { once: true });
    const advice = "Paste it into Settings there, or give it to “council join”. It works once, within a day: keep it secret.";
    if (invitation) reveal("A token for the other machine", advice, invitation.token, invitation.notes);
  },
  async withdraw({ id }) {
    if (await act("withdraw_invitation", { id })) toast(`Withdrew invitation ${id}.`);
  },
};

document.querySelector(".settings").addEventListener("click", async ({ target }) => {
  if (!target.dataset.does) return;
  await actions[target.dataset.does](target.dataset);
  reread();
});
