// The colours of the dots: a palette whose first colour is for noise and empty cells, each row's
// place in it, a key for the page, and the entries of one for a saved figure.
const tint = (hex) => hex.replace(/\w\w/g, (part) => Math.round(150 + parseInt(part, 16) / 3).toString(16));
const swatch = (colour) => make("i", { style: `background: ${colour}` });

function paletteOf(state) {
  const { name, numbers, cells } = state.colouring;
  if (!numbers && !cells) return byCluster(state);
  const found = (state.colouring.palette ??= numbers ? byNumber(state) : byClass(state));
  return { ...found, key: [make("span", {}, make("strong", {}, name)), ...found.key], entries: () => [[null, name], ...found.entries] };
}

function byCluster(state) {
  const { data, level, chosen } = state;
  const { clusters, faint } = data.colours;
  // When the colours run out they return as tints, which leave the large clusters in front.
  const isTinted = (label) => label >= clusters.length && label !== chosen.cluster;
  const code = (label) => (label < 0 ? 0 : 1 + (label % clusters.length) + clusters.length * isTinted(label));
  const colours = [faint, ...clusters, ...clusters.map(tint)];
  const entries = () => tally(level.labels, state.rows).map(([cluster]) => [colours[code(cluster)], state.titleOf(cluster)]);
  return { colours, codes: (row) => code(level.labels[row]), key: [], entries };
}

function byNumber({ data, colouring: { numbers, range, meaning } }) {
  const { scale, faint } = data.colours;
  const sorted = Float64Array.from(numbers).filter(Number.isFinite).sort();
  const [low, high] = range ?? [0.02, 0.98].map((share) => sorted[Math.round(share * (sorted.length - 1))] ?? 0);
  const step = (value) => Math.min(Math.max(Math.floor((scale.length * (value - low)) / (high - low || 1)), 0), scale.length - 1);
  const ramp = make("span", { className: "ramp", style: `background: linear-gradient(90deg, ${scale})` });
  const key = [make("span", {}, rounded(low)), ramp, make("span", {}, rounded(high)), make("small", {}, meaning)];
  const entries = [1, 0.75, 0.5, 0.25, 0].map((share) => low + share * (high - low)).map((value) => [scale[step(value)], rounded(value)]);
  return { colours: [faint, ...scale], codes: (row) => (isNaN(numbers[row]) ? 0 : 1 + step(numbers[row])), key, entries };
}

function byClass({ data, colouring: { cells } }) {
  const { classes, faint } = data.colours;
  const values = tally(cells, data.everyone).map(([value]) => value);
  const place = new Map(values.slice(0, classes.length).map((value, k) => [value, k + 1]));
  const entries = [...place].map(([value, k]) => [classes[k - 1], value || "(empty)"]);
  if (values.length > place.size) entries.push([faint, counted(values.length - place.size, "other")]);
  const key = entries.map(([colour, text]) => make("span", {}, swatch(colour), text));
  return { colours: [faint, ...classes], codes: (row) => place.get(cells[row]) ?? 0, key, entries };
}
