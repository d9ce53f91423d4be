// The node groups a timeline by UTC's days. This regroups it by the reader's.

const timeline = document.getElementById("timeline");
const NAMED = new Intl.DateTimeFormat("en-GB", { dateStyle: "full" });

const momentOf = (entry) => new Date(entry.querySelector(".when time").dateTime);

function dayOf(entry) {
  const moment = momentOf(entry);
  return new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

function regroup() {
  const entries = [...timeline.querySelectorAll(".day .excerpt")];
  if (entries.every((entry) => dayOf(entry) === entry.closest(".day").querySelector("time").dateTime)) return;
  const focused = document.activeElement;
  const sections = timeline.querySelectorAll(".day");
  for (const [day, its] of Map.groupBy(entries, dayOf)) {
    const section = sections[0].cloneNode(true);
    Object.assign(section.querySelector("time"), { dateTime: day, textContent: NAMED.format(momentOf(its[0])) });
    section.querySelector("ul").replaceChildren(...its);
    sections[0].before(section);
  }
  sections.forEach((section) => section.remove());
  focused.focus({ preventScroll: true });
}

regroup();
timeline.addEventListener("refreshed", regroup);
