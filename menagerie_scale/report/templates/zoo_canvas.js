// Draws the zoo plot. A view is { x: [left, right], y: [bottom, top] }, in the data's units.
const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);

class ZooCanvas {
  static WIDE = { left: 84, right: 2, top: 8, bottom: 54, dot: 0.72, titleFont: "14px", cornerFont: "bold 16px" };
  static NARROW = { left: 62, right: 2, top: 8, bottom: 46, dot: 0.5, titleFont: "12px", cornerFont: "bold 12px" };
  static LEAST_SHARE = 1e-4; // Of an axis that a view can show. The data is only ten times finer.
  static OUTLINES = {
    "s": [[-0.8, -0.8], [0.8, -0.8], [0.8, 0.8], [-0.8, 0.8]],
    "D": [[-1.1, 0], [0, -1.1], [1.1, 0], [0, 1.1]],
    "v": [[-1, -0.7], [1, -0.7], [0, 1.1]],
    "^": [[-1, 0.7], [1, 0.7], [0, -1.1]],
  };

  constructor(canvas, zoo) {
    const style = getComputedStyle(canvas);
    Object.assign(this, { canvas, zoo, pen: canvas.getContext("2d"), family: style.fontFamily });
    [this.ink, this.muted] = ["--ink", "--muted"].map((name) => style.getPropertyValue(name));
    this.whole = this.view = { x: zoo.across.ends, y: zoo.up.ends };
    this.density = zoo.density && this.densityImage();
    this.dots = null; // An image of the dots, and the view that it shows.
  }

  static along([from, to], [start, end], value) {
    return start + ((value - from) / (to - from)) * (end - start);
  }

  toPixel(side, value) { return ZooCanvas.along(this.view[side], this.frame[side], value); }

  toValue(side, pixel) { return ZooCanvas.along(this.frame[side], this.view[side], pixel); }

  // NaN for a subject without a dot, or for nobody.
  place(subject) {
    const { x, y, across, up } = this.zoo;
    return [this.toPixel("x", clamp(x[subject] ?? NaN, across.reach)), this.toPixel("y", clamp(y[subject] ?? NaN, up.reach))];
  }

  // The view, magnified, in which the pixel `from` has come to `to`. It stays inside the whole.
  shifted(from, to, xFactor = 1, yFactor = xFactor) {
    const range = (side, at, factor) => {
      const share = (value) => ZooCanvas.along(this.whole[side], [0, 1], value);
      const size = clamp((share(this.view[side][1]) - share(this.view[side][0])) / factor, [ZooCanvas.LEAST_SHARE, 1]);
      const before = size * ZooCanvas.along(this.frame[side], [0, 1], to[at]);
      const start = clamp(share(this.toValue(side, from[at])) - before, [0, 1 - size]);
      return [start, start + size].map((end) => ZooCanvas.along([0, 1], this.whole[side], end));
    };
    return { x: range("x", 0, xFactor), y: range("y", 1, yFactor) };
  }

  holds([x, y]) {
    return x >= this.frame.x[0] && x <= this.frame.x[1] && y <= this.frame.y[0] && y >= this.frame.y[1];
  }

  rectangle([x0, x1], [y0, y1]) {
    const [left, top] = [this.toPixel("x", x0), this.toPixel("y", y1)];
    return [left, top, this.toPixel("x", x1) - left, this.toPixel("y", y0) - top];
  }

  // `series` are drawn only if this.dots holds no image of them, and `onTop` every time.
  // Each of `links` is two subjects, between whom a line is drawn.
  draw(series, onTop, links) {
    const { canvas, pen, zoo } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    this.sizes = width < 500 ? ZooCanvas.NARROW : ZooCanvas.WIDE;
    const { left, right, top, bottom } = this.sizes;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.frame = { x: [left, width - right], y: [height - bottom, top] };
    [this.width, this.height] = [width - left - right, height - top - bottom];
    this.centre = [left + this.width / 2, top + this.height / 2];
    this.drawAxes(height);
    pen.beginPath();
    pen.rect(...this.rectangle(this.view.x, this.view.y));
    pen.clip();
    zoo.corners.forEach((corner) => this.drawCorner(corner));
    pen.imageSmoothingEnabled = false;
    if (this.density) pen.drawImage(this.density, ...this.rectangle(this.whole.x, this.whole.y));
    this.dots ??= { image: this.dotsImage(series), view: this.view };
    pen.drawImage(this.dots.image, ...this.rectangle(this.dots.view.x, this.dots.view.y));
    onTop.forEach((each) => this.drawDots(pen, each));
    links.forEach((pair) => this.rule(...pair.map((subject) => this.place(subject))));
    this.drawCuts();
  }

  write(text, x, y, textAlign, fillStyle, font, mostWidth) {
    Object.assign(this.pen, { textAlign, fillStyle, textBaseline: "middle", font: `${font} ${this.family}` });
    this.pen.fillText(text, x, y, mostWidth);
  }

  rule(...points) {
    Object.assign(this.pen, { strokeStyle: this.muted, lineWidth: 1 });
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(Math.floor(x) + 0.5, Math.floor(y) + 0.5);
    this.pen.stroke();
  }

  ticks(side, about) {
    const [low, high] = [Math.min(...this.view[side]), Math.max(...this.view[side])];
    const rough = ((high - low) * (side === "x" ? 70 : 45)) / Math.abs(this.frame[side][1] - this.frame[side][0]);
    const step = [1, 2, 5, 10].map((times) => times * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
    const values = Array.from({ length: (high - low) / step + 1 }, (_, at) => (Math.ceil(low / step) + at) * step);
    const [scale, unit] = about.is_rate ? [100, "%"] : [1, ""];
    const decimals = Math.max(0, -Math.floor(Math.log10(step * scale) + 1e-9));
    const label = (value) => `${decimals > 6 ? +(value * scale).toPrecision(14) : (value * scale).toFixed(decimals)}${unit}`;
    return values
      .filter((value) => value <= high && (!about.is_rate || (value >= 0 && value <= 1)))
      .map((value) => [this.toPixel(side, value), label(value).replace("-", "\u2212")]);
  }

  drawAxes(height) {
    const { pen, zoo, frame: { x: [left, right], y: [bottom, top] } } = this;
    this.rule([left - 1, top], [left - 1, bottom], [right, bottom]);
    for (const [x, label] of this.ticks("x", zoo.across)) {
      this.rule([x, bottom], [x, bottom + 5]);
      this.write(label, x, bottom + 16, x > right - 20 ? "right" : "center", this.muted, "12px");
    }
    for (const [y, label] of this.ticks("y", zoo.up)) {
      this.rule([left - 6, y], [left - 1, y]);
      this.write(label, left - 9, y, "right", this.muted, "12px", left - 26);
    }
    this.write(zoo.across.title, this.centre[0], height - 10, "center", this.ink, this.sizes.titleFont, this.width);
    pen.rotate(-Math.PI / 2);
    this.write(zoo.up.title, -height / 2, 9, "center", this.ink, this.sizes.titleFont, height);
    pen.rotate(Math.PI / 2);
  }

  // The name is fixed to the data, so that a zoomed view is never called a corner that it is not.
  drawCorner({ label, colour, sides: [right, above], box }) {
    this.pen.fillStyle = `${colour}12`;
    if (box) this.pen.fillRect(...this.rectangle(box.slice(0, 2), box.slice(2)));
    const x = this.toPixel("x", this.whole.x[right]) + (right ? -10 : 10);
    const y = this.toPixel("y", this.whole.y[above]) + (above ? 18 : -16);
    this.write(label, x, y, right ? "right" : "left", colour, this.sizes.cornerFont, this.width / 2 - 14);
  }

  drawCuts() {
    const { x, y } = this.frame;
    const cuts = (side, about) => about.cuts.filter((cut) => cut !== null).map((cut) => this.toPixel(side, cut));
    this.pen.setLineDash([5, 4]);
    for (const cut of cuts("x", this.zoo.across)) this.rule([cut, y[0]], [cut, y[1]]);
    for (const cut of cuts("y", this.zoo.up)) this.rule([x[0], cut], [x[1], cut]);
  }

  drawDots(pen, { members, colour, marker }) {
    const zoom = (this.whole.x[1] - this.whole.x[0]) / (this.view.x[1] - this.view.x[0]);
    const radius = Math.min(5, this.sizes.dot * this.zoo.dotSize * zoom ** 0.25);
    const outline = ZooCanvas.OUTLINES[marker];
    const reach = 1.5 * radius + 2;
    Object.assign(pen, { fillStyle: `${colour}cc`, strokeStyle: colour, lineWidth: Math.min(1.4, radius / 2.5) });
    for (const subject of members) {
      const [x, y] = this.place(subject);
      if (!this.holds([x, y])) continue;
      pen.beginPath();
      if (outline) {
        for (const [dx, dy] of outline) pen.lineTo(x + reach * dx, y + reach * dy);
        pen.closePath();
        pen.stroke();
      } else {
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  }

  dotsImage(series) {
    const image = element("canvas", [], { width: this.width * devicePixelRatio, height: this.height * devicePixelRatio });
    const pen = image.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(-this.sizes.left, -this.sizes.top);
    series.forEach((each) => this.drawDots(pen, each));
    return image;
  }

  densityImage() {
    const rows = this.zoo.density;
    const image = element("canvas", [], { width: rows[0].length, height: rows.length });
    const pen = Object.assign(image.getContext("2d"), { fillStyle: this.zoo.densityColour });
    rows.forEach((row, y) => row.forEach((opacity, x) => {
      pen.globalAlpha = opacity;
      pen.fillRect(x, rows.length - 1 - y, 1, 1);
    }));
    return image;
  }
}
