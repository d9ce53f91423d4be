// The verdicts on automatic links and on proposals to share, and keeping up with the archive.

import { act, person } from "./api.js";
import { refresh } from "./live.js";

const SYNCED_MS = 30_000;

document.getElementById("main").addEventListener("click", async ({ target }) => {
  const status = target.dataset.verdict;
  if (!status) return;
  const { matter, conversation } = target.parentElement.dataset;
  const link = { matter, kind: "conversation", target: conversation, status, reason: `${status} by ${person}` };
  if (await act("link_context", link)) refresh(document.getElementById("brief"));
});

document.getElementById("main").addEventListener("click", async ({ target }) => {
  const proposal = target.dataset.answer;
  if (!proposal) return;
  const { matter } = target.parentElement.dataset;
  if (await act("update_matter", { matter, proposal })) refresh(document.getElementById("matter-head"));
});

// The event stream says nothing of the archive, which changes only every few minutes.
setInterval(() => {
  if (!document.hidden) document.querySelectorAll("[data-live~=conversation]").forEach(refresh);
}, SYNCED_MS);
