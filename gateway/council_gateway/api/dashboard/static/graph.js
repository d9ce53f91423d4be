// Moving and zooming a drawing. Each stays as it was left, through live updates and a return to the page.

const MARGIN = 16; // Of .graph, in knowledge.css.
const ZOOM = { in: 1.25, out: 0.8 };
const LARGEST = 3;
// A drawing opens fitted, unless that would make it smaller than this.
const LEGIBLE = 0.7;
// This much of it always stays in sight.
const KEPT_PX = 80;
const DRAG_PX = 4;
const KEY_PX = 60;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": "in", "=": "in", "-": "out", 0: "fit" };

const graph = document.getElementById("graph");
// By the id of a viewport: { x, y, scale }.
const views = history.state?.views ?? {};
const save = () => history.replaceState({ views }, "");
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function sizes(viewport) {
  const svg = viewport.firstElementChild;
  const [width, height] = [svg.width.baseVal.value, svg.height.baseVal.value];
  const [across, down] = [viewport.clientWidth - 2 * MARGIN, viewport.clientHeight - 2 * MARGIN];
  return { width, height, across, down, fitting: Math.min(1, across / width, down / height) };
}

const viewOf = (viewport) => views[viewport.id] ?? { x: 0, y: 0, scale: Math.max(sizes(viewport).fitting, LEGIBLE) };

function draw(viewport) {
  const { x, y, scale } = viewOf(viewport);
  viewport.firstElementChild.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
}

function place(viewport, { x, y, scale }) {
  const { width, height, across, down } = sizes(viewport);
  const within = (at, length, room) => {
    const kept = Math.min(KEPT_PX, length / 2);
    return clamp(at, kept - length, room - kept);
  };
  views[viewport.id] = { x: within(x, width * scale, across), y: within(y, height * scale, down), scale };
  draw(viewport);
}

function move(viewport, right, down) {
  const { x, y, scale } = viewOf(viewport);
  place(viewport, { x: x + right, y: y + down, scale });
}

/** The point of the viewport at `left` and `top` stays still. */
function zoomAt(viewport, factor, left, top) {
  const { x, y, scale: before } = viewOf(viewport);
  const scale = clamp(before * factor, sizes(viewport).fitting / 2, LARGEST);
  place(viewport, { x: left - ((left - x) * scale) / before, y: top - ((top - y) * scale) / before, scale });
}

function zoom(viewport, how) {
  const { across, down, fitting } = sizes(viewport);
  if (how === "fit") place(viewport, { x: 0, y: 0, scale: fitting });
  else zoomAt(viewport, ZOOM[how], across / 2, down / 2);
  save();
}

// It names its viewport by id, since an update may replace that in mid-drag.
let drag;

graph.addEventListener("pointerdown", ({ target, button, isPrimary, clientX, clientY }) => {
  const viewport = target.closest(".viewport");
  drag = viewport && isPrimary && !button ? { id: viewport.id, held: true, moved: false, clientX, clientY } : undefined;
});

addEventListener("pointermove", ({ clientX, clientY }) => {
  const viewport = drag?.held && document.getElementById(drag.id);
  if (!viewport) return;
  const [right, down] = [clientX - drag.clientX, clientY - drag.clientY];
  if (!drag.moved && Math.hypot(right, down) < DRAG_PX) return;
  Object.assign(drag, { moved: true, clientX, clientY });
  move(viewport, right, down);
});

for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, () => {
    if (!drag?.held) return;
    drag.held = false;
    save();
  });
}

// A box is a link, which the browser would drag on its own, and follow when it is let go.
graph.addEventListener("dragstart", (event) => drag?.held && event.preventDefault());

graph.addEventListener("click", (event) => {
  if (drag?.moved && event.detail) event.preventDefault();
  const how = event.target.dataset.zoom;
  if (how) zoom(event.target.closest("section").querySelector(".viewport"), how);
});

// A touchpad's pinch comes as a wheel with Ctrl.
graph.addEventListener("wheel", (event) => {
  const viewport = event.target.closest(".viewport");
  if (!viewport || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  const { left, top } = viewport.getBoundingClientRect();
  const factor = clamp(Math.exp(-event.deltaY / 100), ZOOM.out, ZOOM.in);
  zoomAt(viewport, factor, event.clientX - left - MARGIN, event.clientY - top - MARGIN);
});

graph.addEventListener("keydown", (event) => {
  const viewport = event.target.closest(".viewport");
  if (!viewport || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in ARROWS) move(viewport, ...ARROWS[event.key].map((sign) => sign * KEY_PX));
  else if (event.key in ZOOM_KEYS) zoom(viewport, ZOOM_KEYS[event.key]);
  else return;
  event.preventDefault();
});

// A box that is reached by Tab comes into sight.
graph.addEventListener("keyup", ({ key, target }) => {
  if (key !== "Tab" || !target.matches(".vertex")) return;
  const viewport = target.closest(".viewport");
  const [box, frame] = [target.getBoundingClientRect(), viewport.getBoundingClientRect()];
  const inward = (start, end) => clamp(0, frame[start] + MARGIN - box[start], frame[end] - MARGIN - box[end]);
  move(viewport, inward("left", "right"), inward("top", "bottom"));
});

const drawAll = () => graph.querySelectorAll(".viewport").forEach(draw);
drawAll();
graph.addEventListener("refreshed", drawAll);
addEventListener("resize", drawAll);
addEventListener("beforeunload", save);

// A phone shows little of a drawing at once.
if (matchMedia("(max-width: 40rem)").matches) {
  for (const list of graph.querySelectorAll(".as-list")) list.open = true;
}
