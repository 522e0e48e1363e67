// Unpack the rows that the page holds.
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 });
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

const CONFIDENCE = "Confidence is how surely a row stays in its cluster when the analysis is repeated on resamples of the rows.";

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = binary.charCodeAt(k);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function readData() {
  const data = JSON.parse(byId("data").textContent);
  const parts = [
    [[data], ["rows", "lines", "confidence", "molecules"]],
    [data.views, ["x", "y", "edges"]],
    [data.levels, ["labels", "sizes", "cores"]],
    [data.columns, ["cells", "numbers"]],
  ].flatMap(([owners, keys]) => owners.flatMap((owner) => keys.map((key) => [owner, key])));
  await Promise.all(parts.map(async ([owner, key]) => (owner[key] &&= await unpack(owner[key]))));
  [data.rows, data.lines] = [data.rows, data.lines].map((steps) => steps && runningSums(steps));
  data.everyone = data.rows.map((_, row) => row);
  data.sources = new Map(data.sources);
  data.outliers = new Map(data.outliers.map((outlier) => [outlier.row, outlier]));
  for (const level of data.levels) {
    level.sizes = new Map(level.sizes);
    level.described = new Map(level.described.map((cluster, k) => [cluster.number, { ...cluster, core: level.cores[k] }]));
  }
  for (const column of data.columns) {
    column.numbers = column.isNumeric ? Float64Array.from(column.numbers ?? column.cells, asNumber) : null;
  }
  data.names = data.columns.find((column) => column.role === "name");
  const confidence = { name: "confidence %", numbers: data.confidence, range: [0, 100], meaning: CONFIDENCE, isOfReported: true };
  const columns = data.columns.filter((column) => column.role !== "name" && column.role !== "prose");
  data.colourings = [{ name: "cluster" }, ...(data.confidence ? [confidence] : []), ...columns];
  return data;
}

function runningSums(steps) {
  let sum = 0;
  return steps.map((step) => (sum += step));
}

function asNumber(cell) {
  return cell === "" || cell === null ? NaN : Number(cell);
}

// The distinct cells of some rows with their counts, the commonest first.
function tally(cells, rows) {
  const counts = new Map();
  for (const row of rows) counts.set(cells[row], (counts.get(cells[row]) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

function placeOf(data, row) {
  return data.lines ? `line ${data.lines[row]}` : `row ${data.rows[row]}`;
}

// As the tables and the terminal have it.
function rowTitle(data, row) {
  const name = data.names?.cells[row] || (data.lines && `row ${data.rows[row]}`);
  return name ? `${name} (${placeOf(data, row)})` : placeOf(data, row);
}

function drawing(svg, alt) {
  return svg && make("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt });
}

function structure(data, row) {
  return drawing(data.molecules[row], rowTitle(data, row));
}
