// Calling the node: its tools, and pieces of its pages.

const TOAST_MS = 6000;
let toastTimer;

export const person = document.body.dataset.person;

// crypto.randomUUID exists only over HTTPS and on localhost.
export const newRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), TOAST_MS);
}

/** A tool's result. Throws an Error that has the node's own explanation. */
export async function call(tool, args = {}) {
  const response = await fetch(`/api/v1/${tool}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Council-Audience": "page" },
    body: JSON.stringify(args),
  }).catch(() => {
    throw new Error("The node cannot be reached. Nothing was lost: try again when it is back.");
  });
  const answer = await response.json().catch(() => ({}));
  const failure = response.ok ? answer.failures?.[0] : (answer.error ?? { message: response.statusText });
  if (failure) throw new Error(failure.message);
  return answer;
}

const underWay = new Map();

/** Like `call`, but a failure is shown to the person and gives undefined. The same act, while under way, is not sent again. */
export function act(tool, args) {
  const key = JSON.stringify([tool, { ...args, request_id: undefined }]);
  if (!underWay.has(key)) {
    underWay.set(key, call(tool, args).catch((error) => toast(error.message)).finally(() => underWay.delete(key)));
  }
  return underWay.get(key);
}

/** HTML that the node rendered, as an inert document. Throws if it answers with an error. */
export async function load(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Say so if a write waits in the outbox, and return whether it does. */
export function tellIfQueued(result) {
  if (result?.queued) toast(`Queued until ${result.owner_node} is back.`);
  return Boolean(result?.queued);
}
