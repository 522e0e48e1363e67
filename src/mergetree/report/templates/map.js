// The map: dots on a canvas that zooms and pans.
const SMOOTH_DOTS = 7000; // More than this are written into the pixels, which is far quicker.
const SAMPLED_DOTS = 2000;
const LABEL_FONT = "600 12px system-ui, sans-serif";

class DotMap {
  // `scene` gives the view, each dot's colour, the marked rows, the rings and the labels.
  constructor(canvas, scene, { onPoint, onPick }) {
    Object.assign(this, { canvas, scene, zoom: 1, centre: null, pointers: new Map() });
    new ResizeObserver(() => this.redraw()).observe(canvas);
    const at = (event) => [event.offsetX, event.offsetY];
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // The page scrolls. A pinch comes with Ctrl.
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), ...at(event));
    });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, at(event));
      this.travel = 0;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.pointers.has(event.pointerId)) this.drag(event.pointerId, ...at(event));
      else onPoint(this.rowAt(...at(event)), event.clientX, event.clientY);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (this.pointers.delete(event.pointerId) && this.travel < 5) onPick(this.rowAt(...at(event)), event.clientX, event.clientY);
    });
    canvas.addEventListener("pointercancel", (event) => this.pointers.delete(event.pointerId));
    canvas.addEventListener("mouseleave", hideTip);
    canvas.addEventListener("keydown", (event) => this.press(event));
  }

  press(event) {
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (event.ctrlKey || event.metaKey || !(step || factor || event.key === "0")) return;
    event.preventDefault();
    if (step) this.panBy(...step);
    else if (factor) this.zoomBy(factor);
    else this.showAll();
  }

  drag(id, x, y) {
    const [oldX, oldY] = this.pointers.get(id);
    const other = [...this.pointers].find(([key]) => key !== id)?.[1];
    this.pointers.set(id, [x, y]);
    this.travel += Math.hypot(x - oldX, y - oldY);
    if (!other) return this.panBy(x - oldX, y - oldY);
    const apart = (a, b) => Math.hypot(a - other[0], b - other[1]) + 1;
    this.zoomBy(apart(x, y) / apart(oldX, oldY), ...other);
  }

  showAll() {
    [this.zoom, this.centre] = [1, null];
    this.redraw();
  }

  panBy(dx, dy) {
    const { scaleX, scaleY } = this.frame();
    this.centre = [this.centre[0] - dx / scaleX, this.centre[1] - dy / scaleY];
    this.redraw();
  }

  // Without a pointer, the zoom goes to what is chosen, if that is in sight.
  zoomBy(factor, ...pointer) {
    const before = this.frame();
    const { view, focus } = this.scene;
    const at = focus === undefined ? [-1, -1] : [before.toX(view.x[focus]), before.toY(view.y[focus])];
    const isSeen = at[0] >= 0 && at[0] <= before.width && at[1] >= 0 && at[1] <= before.height;
    const [x, y] = pointer.length ? pointer : isSeen ? at : [before.width / 2, before.height / 2];
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.5), 5000);
    const after = this.frame();
    const ratio = after.scaleX / before.scaleX;
    this.panBy((x - after.width / 2) * (1 - ratio), (y - after.height / 2) * (1 - ratio));
  }

  // Bring these rows into sight: by moving if they fit, and otherwise by zooming out.
  reveal(rows) {
    const { view } = this.scene;
    const { width, height, scaleX, scaleY, toX, toY } = this.frame();
    const isSeen = (row) => toX(view.x[row]) > 0 && toX(view.x[row]) < width && toY(view.y[row]) > 0 && toY(view.y[row]) < height;
    if (rows.every(isSeen)) return;
    const [across, up] = [view.x, view.y].map((values) => Int32Array.from(rows, (row) => values[row]).sort());
    const room = (length, values, scale) => (length - 70) / Math.abs((values.at(-1) - values[0]) * scale);
    this.zoom = Math.max(this.zoom * Math.min(room(width, across, scaleX), room(height, up, scaleY), 1), 1);
    this.centre = this.zoom > 1 ? [across, up].map((values) => (values[0] + values.at(-1)) / 2) : null;
    this.redraw();
  }

  frame() {
    const { view } = this.scene;
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    view.sides ??= [view.x, view.y].map((values) => values.reduce((a, b) => Math.max(a, b)));
    this.centre ??= view.sides.map((side) => side / 2);
    const own = (view.unit[1] * view.stretch) / view.unit[0];
    // Where distances mean little, the map may be stretched somewhat to fill its frame.
    const shape = view.isElastic ? Math.min(Math.max(height / width, own / 1.6), own * 1.6) : own;
    const fit = Math.min((width - 70) / view.sides[0], (height - 70) / view.sides[1] / shape, 1);
    const [scaleX, scaleY] = [fit * this.zoom, -fit * this.zoom * shape];
    const [left, top] = [width / 2 - this.centre[0] * scaleX, height / 2 - this.centre[1] * scaleY];
    return { width, height, scaleX, scaleY, left, top, toX: (x) => left + x * scaleX, toY: (y) => top + y * scaleY };
  }

  // The nearest dot within reach. A marked one goes first, since it is drawn on top.
  rowAt(atX, atY) {
    const { view, marked } = this.scene;
    const { scaleX, scaleY, left, top } = this.frame();
    let [nearest, least] = [null, Infinity];
    for (let row = 0; row < view.x.length; row++) {
      const square = (left + view.x[row] * scaleX - atX) ** 2 + (top + view.y[row] * scaleY - atY) ** 2;
      const cost = marked && !marked[row] ? square + this.radius ** 2 : square;
      if (square < 64 && cost <= least) [nearest, least] = [row, cost];
    }
    return nearest;
  }

  redraw() {
    hideTip();
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.draw();
    });
  }

  draw() {
    const frame = this.frame();
    if (!frame.width) return;
    const ratio = Math.min(devicePixelRatio, 2);
    const context = this.canvas.getContext("2d");
    [this.canvas.width, this.canvas.height] = [frame.width * ratio, frame.height * ratio];
    const dots = this.visibleDots(frame);
    this.radius = Math.min(Math.max(Math.sqrt((frame.width * frame.height) / (dots.length + 1)) / 7, 0.8), 4.5);
    if (dots.length > SMOOTH_DOTS) this.stampDots(context, frame, dots, ratio);
    context.scale(ratio, ratio);
    this.paint(context, frame, dots, dots.length <= SMOOTH_DOTS);
  }

  paint(context, frame, dots, fillsDots) {
    this.drawEdges(context, frame);
    if (fillsDots) this.fillDots(context, frame, dots, this.radius);
    this.fillDots(context, frame, this.scene.few, Math.max(this.radius, 3));
    this.drawAxes(context, frame);
    this.drawMarks(context, frame, dots);
  }

  // In the order of drawing: pale dots first, so that they cover nothing.
  visibleDots({ width, height, scaleX, scaleY, left, top }) {
    const { view, order } = this.scene;
    const dots = (this.room ??= new Int32Array(order.length));
    let count = 0;
    for (let k = 0; k < order.length; k++) {
      const row = order[k];
      const x = left + view.x[row] * scaleX;
      const y = top + view.y[row] * scaleY;
      if (x >= 0 && x < width && y >= 0 && y < height) dots[count++] = row;
    }
    return dots.subarray(0, count);
  }

  fillDots(context, { toX, toY }, dots, radius) {
    const { view, colours } = this.scene;
    for (const row of dots) {
      const colour = colours[row];
      context.fillStyle = `rgb(${colour & 255} ${(colour >> 8) & 255} ${(colour >> 16) & 255})`;
      context.beginPath();
      context.arc(toX(view.x[row]), toY(view.y[row]), radius, 0, 7);
      context.fill();
    }
  }

  stampDots(context, { scaleX, scaleY, left, top }, dots, ratio) {
    const { view, colours } = this.scene;
    const { width, height } = this.canvas;
    const image = context.createImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const [radius, offsets] = [this.radius * ratio, []];
    const reach = Math.ceil(radius);
    for (let dy = -reach; dy <= reach; dy++) {
      for (let dx = -reach; dx <= reach; dx++) {
        if (Math.hypot(dx - 0.3, dy - 0.3) <= radius + 0.2) offsets.push(dy * width + dx);
      }
    }
    for (let k = 0; k < dots.length; k++) {
      const row = dots[k];
      const x = ((left + view.x[row] * scaleX) * ratio) | 0;
      const at = (((top + view.y[row] * scaleY) * ratio) | 0) * width + x;
      if (x < reach || x >= width - reach) continue;
      for (let step = 0; step < offsets.length; step++) pixels[at + offsets[step]] = colours[row];
    }
    context.putImageData(image, 0, 0);
  }

  drawEdges(context, { toX, toY }) {
    const { x, y, edges } = this.scene.view;
    context.strokeStyle = "#0003";
    context.beginPath();
    edges.forEach((row, k) => context[k % 2 ? "lineTo" : "moveTo"](toX(x[row]), toY(y[row])));
    context.stroke();
  }

  drawAxes(context, frame) {
    const { axes, low, unit } = this.scene.view;
    const sides = [
      [frame.left, frame.scaleX, frame.width],
      [frame.top, frame.scaleY, frame.height],
    ];
    context.font = "11px system-ui, sans-serif";
    axes.forEach((title, axis) => {
      const [start, scale, length] = sides[axis];
      const perUnit = scale / unit[axis];
      const rough = 80 / Math.abs(perUnit);
      const step = [1, 2, 5, 10].map((k) => k * 10 ** Math.floor(Math.log10(rough))).find((k) => k >= rough);
      const first = Math.min(...[0, length].map((end) => low[axis] + (end - start) / perUnit));
      for (let k = 0; k <= length / 80; k++) {
        const value = (Math.ceil(first / step) + k) * step;
        const at = start + (value - low[axis]) * perUnit;
        const text = `${Number(value.toPrecision(10))}`;
        context.fillStyle = "#00000012";
        context.fillRect(...(axis ? [0, at, frame.width, 1] : [at, 0, 1, frame.height]));
        const isNear = Math.abs((value - low[axis]) / unit[axis] / this.scene.view.sides[axis] - 0.5) < 0.6;
        const isClear = isNear && at > 30 && at < length - 40;
        if (isClear) outlined(context, text, ...(axis ? [4, at - 3] : [at + 3, frame.height - 18]), "#555");
      }
      const x = axis ? 4 : Math.max(frame.width - context.measureText(`${title} →`).width - 6, 4);
      outlined(context, axis ? `↑ ${title}` : `${title} →`, x, axis ? 13 : frame.height - 5, "#222");
    });
  }

  drawMarks(context, { width, height, toX, toY }, dots) {
    const { view, rings, labels, clusters, marked } = this.scene;
    for (const { row, isBold } of rings) {
      [context.strokeStyle, context.lineWidth] = ["#222", isBold ? 2.5 : 1];
      context.beginPath();
      context.arc(toX(view.x[row]), toY(view.y[row]), this.radius + (isBold ? 6 : 3.5), 0, 7);
      context.stroke();
    }
    context.font = LABEL_FONT;
    const taken = [[width - 140, 0, 140, 36]]; // The zoom buttons.
    const isFree = ([x, y, w, h]) => !taken.some(([a, b, c, d]) => x < a + c && a < x + w && y < b + d && b < y + h);
    const inFront = marked ? dots.filter((row) => marked[row]) : dots;
    const sample = inFront.filter((_, k) => k % Math.ceil(inFront.length / SAMPLED_DOTS) === 0);
    const coversOthers = ([x, y, w, h], cluster) => {
      const isUnder = (row) => Math.abs(toX(view.x[row]) - x - w / 2) < w / 2 && Math.abs(toY(view.y[row]) - y - h / 2) < h / 2;
      const under = sample.filter(isUnder);
      return under.filter((row) => clusters[row] !== cluster).length > Math.max(under.length / 8, 1);
    };
    this.written = [];
    for (const { row, texts, rise, cluster } of labels) {
      const [x, y] = [toX(view.x[row]), toY(view.y[row]) - rise];
      if (x < 0 || x > width || y < -rise || y > height || taken.length > (width * height) / (this.radius < 1 ? 40000 : 15000) + 4) continue;
      // The longest wording that covers no other, nor the dots of other clusters.
      for (const text of texts) {
        const length = context.measureText(text).width;
        const box = [Math.max(Math.min(x - length / 2, width - length - 4), 4), Math.max(y - 9, 2), length + 8, 18];
        if (length > width - 8 || !isFree(box)) continue;
        if (cluster !== undefined && text !== texts.at(-1) && coversOthers(box, cluster)) continue;
        taken.push(box);
        this.written.push(text);
        outlined(context, text, box[0], box[1] + 13, "#111");
        break;
      }
    }
  }
}

function outlined(context, text, x, y, colour) {
  Object.assign(context, { lineWidth: 3.5, lineJoin: "round", strokeStyle: "#ffffffe0", fillStyle: colour });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
