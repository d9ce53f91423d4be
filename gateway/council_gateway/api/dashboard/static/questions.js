// Answering from any form of templates/questions/card.html. The page shows the outcome when its event comes.

import { call, newRequestId, toast } from "./api.js";

const formOf = (element) => element.closest("form[data-question]");
// By question: what is typed, which outlasts the form's being rendered again.
const drafts = new Map();
// By question and answer, so that trying again after a lost reply is not taken for a second answer.
const requestIds = new Map();

async function answer(form, text) {
  const { question } = form.dataset;
  const problem = form.querySelector("[role=alert]");
  const enable = (on) => [...form.elements].forEach((control) => (control.disabled = !on));
  const attempt = `${question} ${text}`;
  if (!requestIds.has(attempt)) requestIds.set(attempt, newRequestId());
  problem.hidden = true;
  enable(false);
  try {
    const given = { question_id: question, answer: text, request_id: requestIds.get(attempt) };
    const { queued, owner_node } = await call("answer_question", given);
    drafts.delete(question);
    if (!queued) return;
    problem.textContent = `Your answer is queued. It does not count until ${owner_node} is back and accepts it.`;
    problem.hidden = false;
    toast(problem.textContent);
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
    enable(true);
    if (!form.isConnected) toast(error.message);
  }
}

document.addEventListener("click", ({ target }) => {
  const option = target.closest(".question-options button");
  if (option) answer(formOf(option), option.value);
});

document.addEventListener("submit", (event) => {
  const form = formOf(event.target);
  if (!form) return;
  event.preventDefault();
  const text = form.elements.answer.value.trim();
  if (text) answer(form, text);
});

document.addEventListener("input", ({ target }) => {
  const form = formOf(target);
  if (form) drafts.set(form.dataset.question, target.value);
});

new MutationObserver(() => {
  for (const [question, text] of drafts) {
    const field = document.getElementById(`answer-${question}`);
    if (field && !field.value) field.value = text;
  }
}).observe(document.body, { childList: true, subtree: true });
