// The room page's composer and actions.

import { startActions } from "./actions.js";
import { startComposer } from "./composer.js";
import { readToTheEnd } from "./reading.js";
import { goToNewest, room } from "./timeline.js";
import { passesFilters } from "./updates.js";

async function showPosted({ message_id, queued }) {
  const notice = document.getElementById("filtered-out");
  const isShown = queued || !("filtered" in room) || (await passesFilters(message_id).catch(() => false));
  notice.querySelector("a").href = `/m/${message_id}`;
  notice.hidden = isShown;
  if (!isShown) return;
  readToTheEnd();
  goToNewest();
}

startActions(startComposer(document.getElementById("composer"), room, showPosted));
