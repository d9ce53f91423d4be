// The fields of templates/dates.html name the reader's own days, so each is sent with its offset from UTC.

const ENDS = { since: "00:00", until: "23:59" };
const twoDigits = (number) => String(number).padStart(2, "0");

/** The offset is that of the moment itself, which summer time may change. */
function withOffset(moment) {
  const east = -Math.round(new Date(moment).getTimezoneOffset());
  const minutes = Math.abs(east);
  return `${moment}${east < 0 ? "-" : "+"}${twoDigits(Math.floor(minutes / 60))}:${twoDigits(minutes % 60)}`;
}

document.addEventListener("formdata", ({ target, formData }) => {
  for (const { name, value } of target.querySelectorAll("input[data-day]")) {
    if (value) formData.set(name, withOffset(`${value}T${ENDS[name]}`));
  }
});
