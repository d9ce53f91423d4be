// Loading more hits in place, and coming back to the one that was opened.

import { load, toast } from "./api.js";

const found = document.getElementById("found");

async function showMore({ href }) {
  const fresh = (await load(href)).getElementById("found");
  const shown = new Set([...found.querySelectorAll(".hit")].map(({ id }) => id));
  const place = scrollY;
  found.replaceChildren(...fresh.childNodes);
  history.replaceState(null, "", href);
  scrollTo(0, place);
  [...found.querySelectorAll(".hit")].find(({ id }) => !shown.has(id))?.focus({ preventScroll: true });
}

found?.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.id === "more") {
    event.preventDefault();
    showMore(link).catch(() => toast("No more could be loaded. Try again."));
  } else if (link) {
    const hit = link.closest(".excerpt")?.querySelector(".hit");
    if (!hit) return;
    // New posts may have moved the hit by the time of the return, so the browser's own pixels will not do.
    history.replaceState({ hit: hit.id, top: hit.getBoundingClientRect().top }, "");
    history.scrollRestoration = "manual";
  }
});

const opened = document.getElementById(history.state?.hit);
if (opened) {
  scrollBy(0, opened.getBoundingClientRect().top - history.state.top);
  opened.focus({ preventScroll: true });
}
