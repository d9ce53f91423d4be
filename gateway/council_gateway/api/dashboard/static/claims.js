// An operator's release of someone's claim: <button data-release data-claim="id" data-holder="name">.

import { act, person, toast } from "./api.js";

/** It cannot be undone, so the person is asked first. */
export async function release({ claim, holder }) {
  if (!confirm(`Release this claim of ${holder}? They will be told, and others can take the work.`)) return;
  const ended = await act("release_claim", { claim_id: claim, author: person, force: true });
  if (ended) toast(ended.was === "held" ? `Released the claim of ${holder}.` : "That claim had already ended.");
}

document.addEventListener("click", ({ target }) => {
  if ("release" in target.dataset) release(target.dataset);
});
