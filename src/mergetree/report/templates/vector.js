// The map as SVG, with its key. The map draws itself on this as it does on a canvas.
const KEY_LINE = 18;
const MOST_IN_KEY = 60;

class SvgContext {
  constructor() {
    this.svg = document.createElementNS(SVG, "svg");
    this.ruler = make("canvas").getContext("2d");
    this.lineWidth = 1;
  }

  add(tag, attributes, text = "") {
    const element = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text.toWellFormed().replace(/\p{Cc}/gu, " "); // XML can hold neither.
    this.svg.append(element);
    return element;
  }

  beginPath() {
    this.path = "";
  }

  moveTo(x, y) {
    this.path += `M${x.toFixed(1)} ${y.toFixed(1)}`;
  }

  lineTo(x, y) {
    this.path += `L${x.toFixed(1)} ${y.toFixed(1)}`;
  }

  // The map draws only whole circles.
  arc(x, y, radius) {
    const r = Number(radius.toFixed(1));
    this.moveTo(x - r, y);
    this.path += `a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  }

  fill() {
    this.add("path", { d: this.path, ...this.paint("fill", this.fillStyle) });
  }

  stroke() {
    this.add("path", { d: this.path, ...this.outline() });
  }

  fillRect(x, y, width, height) {
    this.add("rect", { x, y, width, height, ...this.paint("fill", this.fillStyle) });
  }

  fillText(text, x, y) {
    this.add("text", { x, y, style: `font: ${this.font}`, ...this.paint("fill", this.fillStyle) }, text);
  }

  strokeText(text, x, y) {
    this.add("text", { x, y, style: `font: ${this.font}`, ...this.outline() }, text);
  }

  measureText(text) {
    this.ruler.font = this.font;
    return this.ruler.measureText(text);
  }

  outline() {
    return { fill: "none", "stroke-width": this.lineWidth, "stroke-linejoin": "round", ...this.paint("stroke", this.strokeStyle) };
  }

  // Drawing programs do not read a colour that has its opacity in it.
  paint(kind, colour) {
    this.ruler.fillStyle = colour;
    const [, channels, opacity] = this.ruler.fillStyle.match(/^rgba\((.*), (.*)\)$/) ?? [];
    return opacity ? { [kind]: `rgb(${channels})`, [`${kind}-opacity`]: opacity } : { [kind]: this.ruler.fillStyle };
  }
}

// Each entry of the key is a colour, or none for a title, and a text.
function mapAsSvg(map, entries) {
  const [context, frame] = [new SvgContext(), map.frame()];
  const key = entries.length > MOST_IN_KEY ? [...entries.slice(0, MOST_IN_KEY), [null, `and ${entries.length - MOST_IN_KEY} more`]] : entries;
  const background = context.add("rect", { fill: "#fff" });
  map.paint(context, frame, map.visibleDots(frame), true);
  context.font = "12px sans-serif";
  const width = frame.width + 40 + Math.max(0, ...key.map(([, text]) => context.measureText(shortened(text, 70)).width));
  const height = Math.max(frame.height, KEY_LINE * (key.length + 1));
  context.add("rect", { x: frame.width, width: width - frame.width, height, fill: "#fff" });
  key.forEach(([colour, text], k) => {
    if (colour) context.add("circle", { cx: frame.width + 16, cy: KEY_LINE * (k + 1) - 4, r: 5, fill: colour });
    context.fillStyle = "#222";
    context.fillText(shortened(text, 70), frame.width + 28, KEY_LINE * (k + 1));
  });
  for (const element of [context.svg, background]) {
    element.setAttribute("width", Math.ceil(width));
    element.setAttribute("height", height);
  }
  context.svg.setAttribute("viewBox", `0 0 ${Math.ceil(width)} ${height}`);
  return context.svg;
}
