// Completing @names: those who have spoken in the room, then the sessions and agents that are about.

import { call, person } from "../api.js";

const MOST_SHOWN = 6;
// Sessions come and go while the page is open.
const FRESH_MS = 5000;
const TYPED = /(?<![\p{L}\p{N}_@/\\])@([^\s@]*)$/u;

export function completeNames(text) {
  const box = document.getElementById("names");
  let present = [];
  let askedAt = 0;
  let chosen = 0;

  const typed = () => TYPED.exec(text.value.slice(0, text.selectionStart))?.[1];

  function choose(index) {
    chosen = (index + box.children.length) % box.children.length;
    [...box.children].forEach((option, at) => (option.ariaSelected = at === chosen));
    text.setAttribute("aria-activedescendant", box.children[chosen].id);
  }

  function close() {
    box.hidden = true;
    text.removeAttribute("aria-activedescendant");
  }

  function offer() {
    const start = typed()?.toLowerCase();
    if (start === undefined || document.activeElement !== text) return close();
    if (Date.now() - askedAt > FRESH_MS) {
      askedAt = Date.now();
      call("who_is_here").then(
        ({ agents }) => {
          present = agents.flatMap((agent) => [agent.name, agent.session ?? agent.name]);
          offer();
        },
        () => {}, // The room's own names will do.
      );
    }
    const authors = JSON.parse(document.getElementById("summary").dataset.authors);
    // A session is also found by its own part of the name.
    const fits = (name) => name !== person && `/${name.toLowerCase()}`.includes(`/${start}`);
    const names = [...new Set([...authors, ...present])].filter(fits).slice(0, MOST_SHOWN);
    if ("all".startsWith(start) && !names.includes("all")) names.push("all");
    if (!names.length) return close();
    box.replaceChildren(
      ...names.map((name, index) =>
        Object.assign(document.createElement("li"), { id: `name-${index}`, role: "option", textContent: name }),
      ),
    );
    box.hidden = false;
    choose(0);
  }

  function accept(option) {
    const start = typed();
    if (start === undefined) return close();
    const end = text.selectionStart;
    text.setRangeText(`${option.textContent} `, end - start.length, end, "end");
    text.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const keys = {
    ArrowDown: () => choose(chosen + 1),
    ArrowUp: () => choose(chosen - 1),
    Enter: () => accept(box.children[chosen]),
    Tab: () => accept(box.children[chosen]),
    Escape: close,
  };
  text.addEventListener("keydown", (event) => {
    if (box.hidden || event.ctrlKey || event.metaKey || event.isComposing || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
  text.addEventListener("input", offer);
  text.addEventListener("blur", close);
  box.addEventListener("mousedown", (event) => {
    event.preventDefault();
    if (event.target !== box) accept(event.target);
  });
}
