// The room page, as any reader has it. Whoever may write also gets writing.js.

import { load, toast } from "../api.js";
import { entryOf, reveal } from "./timeline.js";
import "./updates.js";

async function toggleHistory(link) {
  const entry = link.closest(".entry");
  const shown = entry.querySelector(".history");
  if (shown) return shown.remove();
  const history = (await load(link.href)).getElementById("history");
  history.removeAttribute("id");
  entry.querySelector(".history")?.remove();
  entry.append(history);
}

// Where nothing hovers, a message's actions open from a button that can be seen.
document.getElementById("entries").addEventListener("click", ({ target }) => {
  const button = target.closest(".show-actions");
  if (!button) return;
  const opening = button.ariaExpanded === "false";
  for (const other of document.querySelectorAll(".show-actions[aria-expanded=true]")) other.ariaExpanded = "false";
  button.ariaExpanded = String(opening);
  button.nextElementSibling.scrollIntoView({ block: "nearest" });
});

// These are plain links, which the page can often follow without leaving.
document.getElementById("entries").addEventListener("click", (event) => {
  const link = event.target.closest("[data-history], [data-refers]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const target = entryOf(link.dataset.refers);
  if (target) reveal(target);
  else if ("history" in link.dataset) toggleHistory(link).catch(() => toast("The history could not be loaded."));
  else return;
  event.preventDefault();
});
