// Holds the figures still under a selection, and starts embedding.

import { act, newRequestId, toast } from "./api.js";
import { refresh } from "./live.js";

const nodes = document.getElementById("nodes");
const paused = document.getElementById("paused");

// A refresh would take away the text that someone is copying. The verdict and the findings never wait.
document.querySelector("main").addEventListener("refreshing", (event) => {
  const selection = getSelection();
  if (event.target.matches("#verdict, #findings") || selection.isCollapsed) return;
  if (!selection.containsNode(event.target, true)) return;
  event.preventDefault();
  paused.hidden = false;
});
document.addEventListener("selectionchange", () => {
  if (paused.hidden || !getSelection().isCollapsed) return;
  paused.hidden = true;
  refresh(nodes);
});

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
