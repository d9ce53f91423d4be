// The sidebar's rooms: finding one, making one, and looking the same from page to page.

import { call, newRequestId } from "./api.js";
import { refresh } from "./live.js";

const TYPING_MS = 150;
const VIEW = "sidebar-view";

const list = document.getElementById("room-list");
const filter = document.getElementById("room-filter");
const dialog = document.getElementById("new-room");
const groups = () => [...list.querySelectorAll("details")];
const view = JSON.parse(sessionStorage.getItem(VIEW)) ?? { top: 0, folded: [] };
const folded = new Set(view.folded);
let typingTimer;

async function find() {
  const source = new URL(list.dataset.source, location.href);
  source.searchParams.set("q", filter.value);
  list.dataset.source = source.pathname + source.search;
  await refresh(list);
}

filter.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(find, TYPING_MS);
});
filter.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  list.querySelector("details[open] a")?.focus();
});

list.addEventListener("click", ({ target }) => {
  const group = target.closest("summary")?.parentElement;
  if (group) folded[group.open ? "add" : "delete"](group.id);
});
list.addEventListener("refreshed", () => {
  for (const group of groups()) group.open = Boolean(filter.value) || !folded.has(group.id);
  const projects = groups().filter((group) => group.dataset.project);
  document.getElementById("known-projects")?.replaceChildren(...projects.map((it) => new Option(it.dataset.project)));
});
list.addEventListener(
  "refreshed",
  () => {
    list.scrollTop = view.top;
    const current = list.querySelector("[aria-current]");
    const below = current ? current.offsetTop - list.scrollTop : 0;
    if (below < 0 || below > list.clientHeight - current?.offsetHeight) list.scrollTop += below - list.clientHeight / 2;
  },
  { once: true },
);
addEventListener("pagehide", () => {
  sessionStorage.setItem(VIEW, JSON.stringify({ top: list.scrollTop, folded: [...folded] }));
});

if (dialog) {
  const form = dialog.querySelector("form");
  const problem = document.getElementById("new-room-error");
  // The same for a second try at the same room, in case only the answer was lost.
  let requestId = newRequestId();
  form.addEventListener("input", () => (requestId = newRequestId()));
  document.getElementById("new-room-cancel").addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const given = [...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
    try {
      const { room, created } = await call("create_room", { ...Object.fromEntries(given), request_id: requestId });
      if (!created) throw new Error(`There is already a room called ${room.id}. Choose another name.`);
      location.assign(/^\.\.?$/.test(room.id) ? `/rooms/-?id=${room.id}` : `/rooms/${encodeURIComponent(room.id)}`);
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
    }
  });
}

refresh(list);
