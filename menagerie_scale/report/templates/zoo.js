"use strict";
// Plotly reads markup in labels, so ids and group names never pass through it: the tip and the
// legend are elements of our own, filled with textContent.
{
  const byId = (name) => document.getElementById(name);
  const zoo = JSON.parse(byId("zoo-data").textContent);
  const [plot, tip, search, colour] = ["plot", "tip", "search", "colour"].map((name) => byId(`zoo-${name}`));
  const style = getComputedStyle(document.body);
  const [ink, muted] = ["--ink", "--muted"].map((name) => style.getPropertyValue(name));
  const SYMBOLS = {
    "o": ["circle", "\u25cf"],
    "s": ["square-open", "\u25a1"],
    "v": ["triangle-down-open", "\u25bd"],
    "^": ["triangle-up-open", "\u25b3"],
  };
  const MOST_RINGS = 200;
  const diameter = zoo.dotSize * 1.45;
  const lowerIds = zoo.ids.map((id) => id.toLowerCase());
  const count = (number) => number.toLocaleString("en");
  let found = [];

  function element(tag, text, properties = {}) {
    return Object.assign(document.createElement(tag), { textContent: text }, properties);
  }

  function points(members, marker, hoverinfo) {
    const [x, y] = [zoo.x, zoo.y].map((values) => members.map((subject) => values[subject]));
    return { type: "scatter", mode: "markers", x, y, customdata: members, marker, hoverinfo };
  }

  function seriesTrace(series) {
    const outline = series.marker !== "o";
    const marker = {
      symbol: SYMBOLS[series.marker][0],
      color: series.colour,
      size: outline ? diameter * 1.5 + 3 : diameter,
      opacity: 0.8,
      line: { width: outline ? Math.min(1.3, diameter / 5) : 0 },
    };
    return points(series.members, marker, "none");
  }

  function densityTraces() {
    if (!zoo.density) return [];
    const dx = (zoo.across.ends[1] - zoo.across.ends[0]) / zoo.density[0].length;
    const dy = (zoo.up.ends[1] - zoo.up.ends[0]) / zoo.density.length;
    return [{
      type: "heatmap", dx, dy, x0: zoo.across.ends[0] + dx / 2, y0: zoo.up.ends[0] + dy / 2,
      z: zoo.density.map((row) => row.map((subjects) => (subjects ? Math.log(subjects) : null))),
      colorscale: zoo.densityColours.map((shade, end) => [end, shade]),
      showscale: false, hoverinfo: "skip",
    }];
  }

  function axis(about, hint) {
    return {
      title: { text: `${about.label}  (${hint} \u2192)`, font: { size: 14, color: ink }, standoff: 12 },
      range: [...about.ends], tickformat: about.is_rate ? "~%" : "", exponentformat: "e",
      showgrid: false, zeroline: false, showline: true, linecolor: muted,
      ticks: "outside", tickcolor: muted, automargin: true,
    };
  }

  function guides() {
    const line = { color: muted, width: 1, dash: "5px,4px" };
    const cuts = (about) => about.cuts.filter((cut) => cut !== null);
    return [
      ...zoo.corners.filter((corner) => corner.box).map(({ box: [x0, x1, y0, y1], colour: fillcolor }) => (
        { type: "rect", x0, x1, y0, y1, fillcolor, opacity: 0.07, line: { width: 0 }, layer: "below" })),
      ...cuts(zoo.across).map((x) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line })),
      ...cuts(zoo.up).map((y) => ({ type: "line", y0: y, y1: y, xref: "paper", x0: 0, x1: 1, line })),
    ];
  }

  // Fixed to the data, so that a zoomed view is never labelled as a corner that it is not.
  function cornerName({ label, colour: color, sides: [right, above] }) {
    const inside = ([low, high], side) => low + (high - low) * (side ? 0.992 : 0.008);
    return {
      text: label, showarrow: false, font: { color, size: 16, weight: 700 },
      x: inside(zoo.across.ends, right), xanchor: right ? "right" : "left",
      y: inside(zoo.up.ends, above), yanchor: above ? "top" : "bottom",
    };
  }

  const layout = {
    xaxis: axis(zoo.across, "more like themselves"),
    yaxis: axis(zoo.up, "more like others"),
    shapes: guides(),
    annotations: zoo.corners.map(cornerName),
    font: { family: style.fontFamily, size: 12, color: muted },
    margin: { l: 70, r: 4, t: 8, b: 56 },
    showlegend: false, hovermode: "closest",
  };

  const currentSeries = () => zoo.colourings[colour.selectedIndex];

  function draw() {
    const traces = currentSeries().filter((series) => !series.hidden).map(seriesTrace);
    const config = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
    return Plotly.react(plot, [...densityTraces(), ...traces], layout, config);
  }

  function drawLegend() {
    byId("zoo-legend").replaceChildren(...currentSeries().map((series) => {
      const key = element("span", SYMBOLS[series.marker][1]);
      const button = element("button", series.label, { ariaPressed: !series.hidden });
      key.style.color = series.colour;
      button.prepend(key);
      button.onclick = () => {
        series.hidden = !series.hidden;
        button.ariaPressed = !series.hidden;
        draw();
      };
      return button;
    }));
  }

  function pixels(subject) {
    const { xaxis, yaxis } = plot._fullLayout;
    return [xaxis._offset + xaxis.l2p(zoo.x[subject]), yaxis._offset + yaxis.l2p(zoo.y[subject])];
  }

  function inView(subject) {
    const within = (value, range) => value >= Math.min(...range) && value <= Math.max(...range);
    return within(zoo.x[subject], plot.layout.xaxis.range) && within(zoo.y[subject], plot.layout.yaxis.range);
  }

  function place(mark, subject) {
    const [left, top] = pixels(subject);
    Object.assign(mark.style, { left: `${left}px`, top: `${top}px` });
    return [left, top];
  }

  function describe(subject) {
    const value = (about, number) => (about.is_rate ? `${+(100 * number).toPrecision(3)}%` : number);
    const errors = (side) => `${count(zoo[`${side}_errors`][subject])} of ${count(zoo[`${side}_count`][subject])}`;
    const labels = zoo.colourings.flat().filter((series) => series.members.includes(subject));
    tip.replaceChildren(
      element("div", zoo.ids[subject], { className: "id" }),
      ...[
        labels.map((series) => series.label).join(" \u00b7 "),
        `${zoo.across.label}: ${value(zoo.across, zoo.x[subject])}`,
        `${zoo.up.label}: ${value(zoo.up, zoo.y[subject])}`,
        `False rejects: ${errors("genuine")}`,
        `False accepts: ${errors("impostor")}`,
      ].map((line) => element("div", line)),
    );
    const [left, top] = place(tip, subject);
    const away = (far) => (far ? "calc(-100% - 12px)" : "12px");
    tip.style.translate = `${away(left > plot.clientWidth / 2)} ${away(top > plot.clientHeight / 2)}`;
    tip.hidden = false;
  }

  // Rings are laid over the plot, since drawing it again at each key would make typing lag.
  function markFound() {
    const rings = found.filter(inView).slice(0, MOST_RINGS).map((subject) => {
      const ring = element("div", "", { className: "ring" });
      place(ring, subject);
      return ring;
    });
    byId("zoo-rings").replaceChildren(...rings);
    if (found.length === 1 && rings.length) describe(found[0]);
    else tip.hidden = true;
  }

  function resetView() {
    return Plotly.relayout(plot, { "xaxis.range": [...zoo.across.ends], "yaxis.range": [...zoo.up.ends] });
  }

  function find() {
    const wanted = search.value.trim();
    const [exact, lower] = [zoo.ids.indexOf(wanted), wanted.toLowerCase()];
    if (exact >= 0) found = [exact];
    else found = wanted ? [...lowerIds.keys()].filter((subject) => lowerIds[subject].includes(lower)) : [];
    const none = zoo.density ? "Not among the dots. `menagerie subject` finds anyone." : "No such subject in the plot";
    const some = `${count(found.length)} found${found.length > MOST_RINGS ? `, ${MOST_RINGS} ringed` : ""}`;
    byId("zoo-found").textContent = wanted && (found.length ? some : none);
    if (found.length && !found.some(inView)) resetView();
    else markFound();
  }

  byId("zoo-live").hidden = false;
  drawLegend();
  draw().then(() => {
    plot.on("plotly_hover", (event) => describe(event.points[0].customdata));
    plot.on("plotly_unhover", markFound);
    plot.on("plotly_afterplot", markFound);
    plot.on("plotly_doubleclick", resetView);
    byId("zoo-reset").onclick = resetView;
    search.oninput = find;
    colour.onchange = () => { drawLegend(); draw(); };
    plot.dataset.ready = "true";
  });
}
