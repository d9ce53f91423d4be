// A page that could not be served is loaded again once it can be.

import { coalesced, onEvent } from "./live.js";

const RETRY_MS = 4000;

const retry = coalesced(async () => {
  if (!document.hidden && (await fetch(location.href, { method: "HEAD" })).status < 500) location.reload();
});
onEvent(({ kind }) => kind.startsWith("node.") && retry());
setInterval(retry, RETRY_MS);
