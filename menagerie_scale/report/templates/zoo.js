// The live zoo plot: what is selected, what is drawn, and the legend.
// A `subject` is a place in zoo.ids. Ids and group names reach the page only as text nodes.
const part = (name) => document.getElementById(`zoo-${name}`);
const zoo = JSON.parse(part("data").textContent);
const [canvas, tip, card, search, colour] = ["plot", "tip", "card", "search", "colour"].map(part);
const LEGEND_KEYS = { "o": "\u25cf", "s": "\u25a1", "D": "\u25c7", "v": "\u25bd", "^": "\u25b3" };
const MOST_DOTS_REDRAWN = 5000; // Of more, a moving view shows the last image until it pauses.
const PAUSE_MILLISECONDS = 150;
const spelledOut = new Map(zoo.spelledOut);
const shownId = (id) => spelledOut.get(id) ?? id;
const count = (number) => number.toLocaleString("en");
const colouring = () => zoo.colourings[colour.selectedIndex];
const shownSeries = () => colouring().filter((series) => !series.hidden);
const hasDot = (subject) => [zoo.x[subject], zoo.y[subject]].every(Number.isFinite);
const inView = (subject) => plot.holds(plot.place(subject));
let selected = null;
let candidates = []; // The subjects that a search or a click found.
let pauseTimer;

part("live").hidden = false;
const plot = new ZooCanvas(canvas, zoo);

function positioned(mark, [left, top]) {
  Object.assign(mark.style, { left: `${left}px`, top: `${top}px` });
  return mark;
}

function draw(view = plot.view) {
  if (!canvas.clientWidth) return;
  if (view !== plot.view) {
    clearTimeout(pauseTimer);
    if (zoo.ids.length > MOST_DOTS_REDRAWN) pauseTimer = setTimeout(redrawDots, PAUSE_MILLISECONDS);
    else plot.dots = null;
  }
  plot.view = view;
  // The selected dot is drawn last, even if the legend hides its kind.
  const own = colouring().filter((series) => series.members.includes(selected));
  const links = partnersOf(selected).map(({ id }) => [selected, zoo.ids.indexOf(id)]).filter((pair) => pair.every(hasDot));
  plot.draw(shownSeries(), own.map((series) => ({ ...series, members: [selected] })), links);
  const ring = (subject) => element("div", "", { className: subject === selected ? "ring" : "halo" });
  const ringed = [...new Set([...candidates, ...links.flat(), selected])].filter(inView);
  part("rings").replaceChildren(...ringed.map((subject) => positioned(ring(subject), plot.place(subject))));
  tip.hidden = true;
}

function redrawDots() {
  plot.dots = null;
  draw();
}

// Null selects nobody. The view moves only if the dot is outside it.
function select(subject) {
  selected = subject;
  showCard();
  markCandidate();
  draw(hasDot(subject) && !inView(subject) ? plot.shifted(plot.place(subject), plot.centre) : plot.view);
  history.replaceState(null, "", subject === null ? "#zoo" : addressOf(zoo.ids[subject]));
}

function recolour() {
  part("legend").replaceChildren(...colouring().map((series) => {
    const key = element("span", LEGEND_KEYS[series.marker], { style: `color: ${series.colour}` });
    const button = element("button", [key, element("bdi", series.label)], { ariaPressed: !series.hidden });
    button.onclick = () => {
      series.hidden = !series.hidden;
      button.ariaPressed = !series.hidden;
      redrawDots();
    };
    return button;
  }));
  redrawDots();
}

colour.onchange = recolour;
// After Back, the browser restores the menu's choice late, and fires no change event.
addEventListener("pageshow", recolour);
addEventListener("DOMContentLoaded", recolour);
new ResizeObserver(() => {
  redrawDots();
  canvas.dataset.ready = "true";
}).observe(canvas);
