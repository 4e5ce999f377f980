// Zooming, panning and selecting in the zoo plot, by mouse, touch and keyboard.
const REACH_PIXELS = 14;
const LEAST_DRAG_PIXELS = 6;
const PAN_PIXELS = 60;
const ZOOM_STEP = 1.6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const pointers = new Map(); // The place of each pointer that is down.
let drag = null;

const placeOf = (event) => [event.offsetX, event.offsetY];
const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);
const midpoint = ([x0, y0], [x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];
const sizeOfDrag = ([x, y]) => [Math.abs(x - drag.start[0]), Math.abs(y - drag.start[1])];
const focalPoint = () => (inView(selected) ? plot.place(selected) : plot.centre);
const zoom = (factor, place = focalPoint()) => draw(plot.shifted(place, place, factor));

// The shown subjects whose dots are at most `most` away by `measure`, nearest first.
function nearest(measure, most) {
  const distances = new Map();
  for (const subject of shownSeries().flatMap((series) => series.members)) {
    const away = measure(plot.place(subject));
    if (away <= most) distances.set(subject, away);
  }
  return [...distances.keys()].sort((a, b) => distances.get(a) - distances.get(b));
}

const dotsNear = (place) => nearest((dot) => distance(dot, place), REACH_PIXELS).filter(inView);

// Dots can hide one another, so all within reach are listed.
function selectAt(place) {
  const near = dotsNear(place);
  if (!near.length) return;
  search.value = "";
  if (near.length > 1) listCandidates(near, [`${count(near.length)} dots are here, nearest first.`]);
  else listCandidates([], []);
  select(near[0]);
  card.scrollIntoView({ block: "nearest" });
}

function selectTowards([dx, dy]) {
  const [fromX, fromY] = focalPoint();
  const detour = ([x, y]) => {
    const ahead = (x - fromX) * dx + (y - fromY) * dy;
    const aside = (x - fromX) * dy - (y - fromY) * dx;
    return ahead > 0 ? ahead + 2 * Math.abs(aside) : Infinity;
  };
  const [next] = nearest(detour, Number.MAX_VALUE);
  if (next !== undefined) findExactly(zoo.ids[next]);
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  pointers.set(event.pointerId, placeOf(event));
  drag = { start: placeOf(event), moved: pointers.size > 1, pans: event.shiftKey || event.pointerType === "touch" };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
  if (!from) return showTip(dotsNear(to)[0]);
  drag.moved ||= distance(drag.start, to) > LEAST_DRAG_PIXELS;
  if (!drag.moved) return;
  const other = [...pointers.values()].find((place) => place !== from);
  pointers.set(event.pointerId, to);
  if (other) draw(plot.shifted(midpoint(from, other), midpoint(to, other), distance(to, other) / distance(from, other) || 1));
  else if (drag.pans) draw(plot.shifted(from, to));
  else {
    const [width, height] = sizeOfDrag(to);
    Object.assign(positioned(part("band"), midpoint(drag.start, to)).style, { width: `${width}px`, height: `${height}px` });
    part("band").hidden = false;
    tip.hidden = true;
  }
};
canvas.onpointerup = (event) => {
  if (!pointers.has(event.pointerId) || !drag.moved || drag.pans) return;
  const [width, height] = sizeOfDrag(placeOf(event));
  if (Math.min(width, height) < LEAST_DRAG_PIXELS) return;
  draw(plot.shifted(midpoint(drag.start, placeOf(event)), plot.centre, plot.width / width, plot.height / height));
};
canvas.onlostpointercapture = (event) => {
  pointers.delete(event.pointerId);
  part("band").hidden = true;
};
canvas.onclick = (event) => {
  if (!drag?.moved) selectAt(placeOf(event));
};
canvas.onpointerleave = () => showTip();
// A plain wheel scrolls the page. A pinch on a touchpad arrives as a wheel with Ctrl.
canvas.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(clamp(Math.exp(-event.deltaY / 100), [1 / ZOOM_STEP, ZOOM_STEP]), placeOf(event));
};
canvas.onkeydown = (event) => {
  const arrow = ARROWS[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (arrow && event.shiftKey) draw(plot.shifted(arrow.map((step) => step * PAN_PIXELS), [0, 0]));
  else if (arrow) selectTowards(arrow);
  else if (event.key === "+" || event.key === "=") zoom(ZOOM_STEP);
  else if (event.key === "-") zoom(1 / ZOOM_STEP);
  else if (event.key === "0") draw(plot.whole);
  else if (event.key === "Enter") selectAt(focalPoint());
  else return;
  event.preventDefault();
};
part("live").onkeydown = (event) => {
  if (event.key === "Escape" && event.target !== search) part("close").click();
};
part("in").onclick = () => zoom(ZOOM_STEP);
part("out").onclick = () => zoom(1 / ZOOM_STEP);
canvas.ondblclick = part("reset").onclick = () => draw(plot.whole);
