// Keeps the figures fresh while someone is looking, and starts embedding.

import { act, newRequestId, toast } from "./api.js";
import { refresh } from "./live.js";

const REFRESH_MS = 3000;
const nodes = document.getElementById("nodes");

setInterval(() => {
  // A refresh would take away the text that someone is copying.
  if (!document.hidden && getSelection().isCollapsed) refresh(nodes);
}, REFRESH_MS);

nodes.addEventListener("click", async ({ target }) => {
  const { embed, full } = target.dataset;
  if (!embed) return;
  if (full !== undefined && !confirm("Embed every message of this node again? It can take a long time.")) return;
  const job = await act("regenerate_embeddings", { node: embed, full: full !== undefined, request_id: newRequestId() });
  if (!job) return;
  const left = job.msg_total - job.msg_indexed;
  toast(left ? `Embedding in the background: ${left.toLocaleString()} to go.` : "Nothing is left to embed.");
  refresh(nodes);
});
