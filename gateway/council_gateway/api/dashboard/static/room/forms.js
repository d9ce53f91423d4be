// What the room's forms share.

export function submitOnCtrlEnter(form) {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

export function say(form, text) {
  const notice = form.querySelector("[role=alert]");
  notice.textContent = text;
  notice.hidden = !text;
}

/** One submission at a time. A failure is shown in the form, which keeps what was typed. */
export function onSubmit(form, submit) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    say(form, "");
    await submit(event).catch((error) => say(form, error.message));
    form.ariaBusy = null;
  });
}
