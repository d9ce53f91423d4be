// Writing a post. The draft is kept with its request id, so one that is sent twice is posted once.

import { call, newRequestId, person } from "../api.js";
import { onEvent } from "../live.js";
import { completeNames } from "./completion.js";
import { onSubmit, submitOnCtrlEnter } from "./forms.js";

const blank = () => ({ text: "", type: "message", reply: null, requestId: newRequestId() });

function stored(key) {
  try {
    return { ...blank(), ...JSON.parse(localStorage.getItem(key)) };
  } catch {
    return blank();
  }
}

function store(key, draft) {
  try {
    if (draft.text || draft.reply) localStorage.setItem(key, JSON.stringify(draft));
    else localStorage.removeItem(key);
  } catch {
    // Storage is full or switched off. The draft then lasts as long as the page.
  }
}

/** Returns a function that makes the draft a reply to `{id, label}`. */
export function startComposer(form, room, onPosted) {
  const { text, type, send, unreply } = form.elements;
  const replying = document.getElementById("replying");
  const caution = document.getElementById("post-warning");
  const key = `draft ${room.uid} ${person}`;
  let draft = stored(key);

  function show() {
    if (text.value !== draft.text) text.value = draft.text;
    type.value = draft.type;
    send.disabled = !draft.text.trim();
    replying.hidden = !draft.reply;
    replying.querySelector("bdi").textContent = draft.reply?.label ?? "";
  }

  function change(changes) {
    draft = { ...draft, ...changes, requestId: newRequestId() };
    store(key, draft);
    show();
  }

  function replyTo(reply) {
    change({ reply });
    text.focus();
  }

  form.addEventListener("input", () => change({ text: text.value, type: type.value }));
  unreply.addEventListener("click", () => replyTo(null));
  onEvent(({ kind, subject }) => kind === "node.changed" && subject === "alive" && (caution.hidden = true));
  completeNames(text);
  submitOnCtrlEnter(form);
  onSubmit(form, async () => {
    const posted = draft;
    if (!posted.text.trim()) return;
    const result = await call("post_to_room", {
      room_id: room.id,
      author: person,
      by_person: true,
      message: posted.text,
      message_type: posted.type,
      reply_to: posted.reply?.id,
      request_id: posted.requestId,
    });
    // What was typed in the meantime begins the next draft.
    change({ ...blank(), text: draft.text.startsWith(posted.text) ? draft.text.slice(posted.text.length) : draft.text });
    text.focus();
    caution.textContent = result.warnings.join(" ");
    caution.hidden = !result.warnings.length;
    onPosted(result, posted.text);
  });
  show();
  return replyTo;
}
