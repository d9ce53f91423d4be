// The room page: it follows the room, and acts on it for whoever may.

import { load, toast } from "../api.js";
import { startActions } from "./actions.js";
import { startComposer } from "./composer.js";
import { entryOf, goToNewest, reveal, room } from "./timeline.js";
import { markRead } from "./updates.js";

const composer = document.getElementById("composer");
if (composer) {
  startActions(startComposer(composer, room, goToNewest));
  markRead();
}

async function toggleHistory(link) {
  const entry = link.closest(".entry");
  const shown = entry.querySelector(".history");
  if (shown) return shown.remove();
  const history = (await load(link.href)).getElementById("history");
  history.removeAttribute("id");
  entry.querySelector(".history")?.remove();
  entry.append(history);
}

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
