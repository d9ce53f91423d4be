// Writing a post. The draft is kept with its request id, so one that is sent twice is posted once.

import { call, newRequestId, person } from "../api.js";
import { completeNames } from "./completion.js";
import { onSubmit, submitOnCtrlEnter } from "./forms.js";
import { goToNewest, room } from "./timeline.js";

const KEY = `draft ${room.uid} ${person}`;
const blank = () => ({ text: "", type: "message", reply: null, requestId: newRequestId() });

function stored() {
  try {
    return { ...blank(), ...JSON.parse(localStorage.getItem(KEY)) };
  } catch {
    return blank();
  }
}

function store(draft) {
  try {
    if (draft.text || draft.reply) localStorage.setItem(KEY, JSON.stringify(draft));
    else localStorage.removeItem(KEY);
  } catch {
    // Storage is full or switched off. The draft then lasts as long as the page.
  }
}

/** Returns a function that makes the draft a reply to `{id, label}`. */
export function startComposer(form) {
  const { text, type, send, unreply } = form.elements;
  const replying = document.getElementById("replying");
  let draft = stored();

  function show() {
    if (text.value !== draft.text) text.value = draft.text;
    type.value = draft.type;
    send.disabled = !draft.text.trim();
    replying.hidden = !draft.reply;
    replying.querySelector("bdi").textContent = draft.reply?.label ?? "";
  }

  function change(changes) {
    draft = { ...draft, ...changes, requestId: newRequestId() };
    store(draft);
    show();
  }

  function replyTo(reply) {
    change({ reply });
    text.focus();
  }

  form.addEventListener("input", () => change({ text: text.value, type: type.value }));
  unreply.addEventListener("click", () => replyTo(null));
  completeNames(text);
  submitOnCtrlEnter(form);
  onSubmit(form, async () => {
    const posted = draft;
    if (!posted.text.trim()) return;
    await call("post_to_room", {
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
    goToNewest();
  });
  show();
  return replyTo;
}
