// Hover, zoom, search and colours. Ids and group names reach the page only as textContent.
{
  const part = (name) => document.getElementById(`zoo-${name}`);
  const zoo = JSON.parse(part("data").textContent);
  const [canvas, tip, search, colour, band] = ["plot", "tip", "search", "colour", "band"].map(part);
  const KEYS = { "o": "\u25cf", "s": "\u25a1", "D": "\u25c7", "v": "\u25bd", "^": "\u25b3" };
  const [MOST_RINGS, HOVER_PIXELS, LEAST_DRAG_PIXELS] = [200, 14, 6];
  const lowerIds = zoo.ids.map((id) => id.toLowerCase());
  const count = (number) => number.toLocaleString("en");
  const shownSeries = () => zoo.colourings[colour.selectedIndex].filter((series) => !series.hidden);
  const inView = (subject) => plot.holds(plot.place(subject));
  let found = [];
  let dragStart = null;

  part("live").hidden = false;
  const plot = new ZooCanvas(canvas, zoo);

  function element(tag, text, properties = {}) {
    return Object.assign(document.createElement(tag), { textContent: text }, properties);
  }

  function moved(mark, [left, top]) {
    Object.assign(mark.style, { left: `${left}px`, top: `${top}px` });
    return mark;
  }

  function show(view = plot.view) {
    if (!canvas.clientWidth) return;
    plot.view = view;
    plot.draw(shownSeries());
    markFound();
  }

  function drawLegend() {
    part("legend").replaceChildren(...zoo.colourings[colour.selectedIndex].map((series) => {
      const key = element("span", KEYS[series.marker]);
      const button = element("button", series.label, { ariaPressed: !series.hidden });
      key.style.color = series.colour;
      button.prepend(key);
      button.onclick = () => {
        series.hidden = !series.hidden;
        button.ariaPressed = !series.hidden;
        show();
      };
      return button;
    }));
  }

  function describe(subject) {
    const value = (about, number) => (about.is_rate ? `${+(100 * number).toPrecision(3)}%` : number);
    const errors = (side) => `${count(zoo[`${side}_errors`][subject])} of ${count(zoo[`${side}_count`][subject])}`;
    const labels = zoo.colourings[0].filter((series) => series.members.includes(subject));
    tip.replaceChildren(
      element("div", zoo.ids[subject], { className: "id" }),
      ...[
        labels.map((series) => series.label).join(" \u00b7 "),
        ...zoo.groups.map(({ column, names, numbers }) => `${column}: ${names[numbers[subject]]}`),
        `${zoo.across.label}: ${value(zoo.across, zoo.x[subject])}`,
        `${zoo.up.label}: ${value(zoo.up, zoo.y[subject])}`,
        `False rejects: ${errors("genuine")}`,
        `False accepts: ${errors("impostor")}`,
      ].map((line) => element("div", line)),
    );
    const [left, top] = plot.place(subject);
    const away = (far) => (far ? "calc(-100% - 12px)" : "12px");
    tip.style.translate = `${away(left > canvas.clientWidth / 2)} ${away(top > canvas.clientHeight / 2)}`;
    moved(tip, [left, top]).hidden = false;
  }

  function markFound() {
    const ringed = found.filter(inView).slice(0, MOST_RINGS);
    const ring = (subject) => moved(element("div", "", { className: "ring" }), plot.place(subject));
    part("rings").replaceChildren(...ringed.map(ring));
    if (found.length === 1 && ringed.length) describe(found[0]);
    else tip.hidden = true;
  }

  function find() {
    const wanted = search.value.trim();
    const [exact, lower] = [zoo.ids.indexOf(wanted), wanted.toLowerCase()];
    if (exact >= 0) found = [exact];
    else found = wanted ? [...lowerIds.keys()].filter((subject) => lowerIds[subject].includes(lower)) : [];
    const none = zoo.density ? "Not among the dots. `menagerie subject` finds anyone." : "No such subject in the plot";
    const some = `${count(found.length)} found${found.length > MOST_RINGS ? `, ${MOST_RINGS} ringed` : ""}`;
    part("found").textContent = wanted && (found.length ? some : none);
    if (found.length && !found.some(inView)) show(plot.whole);
    else markFound();
  }

  function hover([left, top]) {
    let [nearest, least] = [null, HOVER_PIXELS];
    for (const subject of shownSeries().flatMap((series) => series.members)) {
      const [x, y] = plot.place(subject);
      const distance = Math.hypot(x - left, y - top);
      if (distance <= least && plot.holds([x, y])) [nearest, least] = [subject, distance];
    }
    if (nearest === null) markFound();
    else describe(nearest);
  }

  function dragged({ offsetX, offsetY }) {
    const [left, right] = [dragStart[0], offsetX].sort((a, b) => a - b);
    const [top, bottom] = [dragStart[1], offsetY].sort((a, b) => a - b);
    return { left, right, top, bottom, width: right - left, height: bottom - top };
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    dragStart = [event.offsetX, event.offsetY];
    canvas.setPointerCapture(event.pointerId);
    hover(dragStart);
  };
  canvas.onpointermove = (event) => {
    if (!dragStart) return hover([event.offsetX, event.offsetY]);
    const { left, top, width, height } = dragged(event);
    Object.assign(moved(band, [left, top]).style, { width: `${width}px`, height: `${height}px` });
    [band.hidden, tip.hidden] = [false, true];
  };
  canvas.onpointerup = (event) => {
    const box = dragStart && dragged(event);
    if (!box || Math.min(box.width, box.height) < LEAST_DRAG_PIXELS) return;
    const x = [box.left, box.right].map((pixel) => plot.toValue("x", pixel));
    const y = [box.bottom, box.top].map((pixel) => plot.toValue("y", pixel));
    if (x[0] !== x[1] && y[0] !== y[1]) show({ x, y });
  };
  canvas.onlostpointercapture = () => { [dragStart, band.hidden] = [null, true]; };
  canvas.onmouseleave = markFound;
  canvas.ondblclick = part("reset").onclick = () => show(plot.whole);
  search.oninput = find;
  colour.onchange = () => { drawLegend(); show(); };

  drawLegend();
  new ResizeObserver(() => {
    show();
    canvas.dataset.ready = "true";
  }).observe(canvas);
}
