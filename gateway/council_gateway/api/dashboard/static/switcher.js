// Getting around by keyboard: Ctrl+K goes to a room, a page or a search, and Alt+Shift+↓ to the next unread room.

import { load, toast } from "./api.js";
import { isTyping } from "./keys.js";

const TYPING_MS = 100;
const ROOMS_OFFERED = 20;

const dialog = document.getElementById("switcher");
const field = dialog.querySelector("input");
const list = document.getElementById("destinations");
const note = document.getElementById("switcher-note");
const pages = [...document.querySelectorAll(".sections a")].map(({ text, href }) => ({ name: text, href, hint: "page" }));
// Settles when the list answers what is typed.
let listed;
let typingTimer, asked;

/** As the sidebar would list them, whatever its own filter holds. */
async function findRooms(words) {
  const source = new URL(document.getElementById("room-list").dataset.source, location.href);
  source.searchParams.set("q", words);
  return [...(await load(source)).querySelectorAll(".room-entry")].map((entry) => ({
    name: entry.querySelector(".room-entry-name").textContent,
    href: entry.getAttribute("href"),
    hint: entry.querySelector(".room-entry-unread")?.textContent ?? "room",
    isUnread: entry.matches(".has-unread"),
    isOpen: entry.matches("[aria-current]"),
  }));
}

/** The very name comes first, then names that begin with the words, and then those that hold them. */
function bestFirst(destinations, words) {
  const rank = ({ name, isUnread }) => {
    const folded = name.toLowerCase();
    if (!words) return isUnread ? 0 : 1;
    return [folded === words, folded.startsWith(words), folded.includes(words), true].indexOf(true);
  };
  return destinations.toSorted((a, b) => rank(a) - rank(b));
}

function offer(typed, rooms) {
  const words = typed.toLowerCase();
  const fitting = pages.filter(({ name }) => name.toLowerCase().includes(words));
  const destinations = bestFirst([...fitting, ...bestFirst(rooms, words).slice(0, ROOMS_OFFERED)], words);
  if (rooms.length > ROOMS_OFFERED) {
    destinations.push({ name: "More rooms", href: `/rooms?${new URLSearchParams({ search: typed })}`, hint: "page" });
  }
  if (typed) destinations.push({ name: `Search for “${typed}”`, href: `/search?${new URLSearchParams({ q: typed })}`, hint: "messages" });
  list.replaceChildren(...destinations.map(option));
  choose(list.firstElementChild);
}

function option({ name, href, hint }, index) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const link = make("a", { id: `destination-${index}`, role: "option", href, tabIndex: -1 });
  link.append(make("bdi", { textContent: name }), " ", make("span", { textContent: hint, className: "muted small" }));
  return link;
}

const chosen = () => list.querySelector("[aria-selected=true]");

function choose(link) {
  for (const it of list.children) it.ariaSelected = it === link;
  field.setAttribute("aria-activedescendant", link.id);
  link.scrollIntoView({ block: "nearest" });
}

/** Pages are offered at once, and rooms when the nodes have answered. */
function look() {
  const question = (asked = { typed: field.value.trim() });
  offer(question.typed, []);
  note.textContent = "";
  clearTimeout(typingTimer);
  listed = new Promise((resolve) => (typingTimer = setTimeout(resolve, TYPING_MS)))
    .then(() => findRooms(question.typed))
    .then((rooms) => {
      if (question !== asked) return;
      const { href } = chosen();
      offer(question.typed, rooms);
      if (question.hasChosen) choose([...list.children].find((it) => it.href === href));
    })
    .catch(() => (note.textContent = "The node did not answer, so rooms are missing."));
}

function open() {
  field.value = "";
  dialog.showModal();
  look();
}

async function goToNextUnread() {
  const rooms = await findRooms("");
  const after = rooms.findIndex(({ isOpen }) => isOpen) + 1;
  const next = [...rooms.slice(after), ...rooms].find(({ isUnread }) => isUnread);
  if (next) location.assign(next.href);
  else toast("No other room in the sidebar has unread messages.");
}

field.addEventListener("input", look);
dialog.addEventListener("keydown", async (event) => {
  if (event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    const links = [...list.children];
    asked.hasChosen = true;
    choose(links.at((links.indexOf(chosen()) + step) % links.length));
  } else if (event.key === "Enter") {
    event.preventDefault();
    if (!asked.hasChosen) await listed;
    if (dialog.open) chosen().click();
  }
});
// The dialog has no padding, so a click on the dialog itself is on its backdrop.
dialog.addEventListener("click", ({ target }) => (target === dialog || target.closest("a")) && dialog.close());
document.addEventListener("click", ({ target }) => target.closest("[data-switcher]") && open());

addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, altKey, shiftKey, target } = event;
  // Leaving would lose what is in an open form.
  if (document.querySelector("dialog[open]:not(#switcher)")) return;
  if (key?.toLowerCase() === "k" && (ctrlKey || metaKey) && !altKey && !shiftKey) {
    event.preventDefault();
    if (dialog.open) dialog.close();
    else open();
  } else if (key === "ArrowDown" && altKey && shiftKey && !(isTyping(target) && target.value)) {
    event.preventDefault();
    if (!event.repeat) goToNextUnread().catch(() => toast("The node cannot be reached."));
  }
});

if (/Mac|iPhone|iPad/.test(navigator.userAgent)) document.querySelector(".go-to kbd").textContent = "⌘ K";
