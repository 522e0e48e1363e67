// Unpack the rows that the page holds.
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 });
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = binary.charCodeAt(k);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function readData() {
  const data = JSON.parse(byId("data").textContent);
  const parts = [
    [[data], ["steps", "confidence", "molecules"]],
    [data.views, ["x", "y", "edges"]],
    [data.levels, ["labels"]],
    [data.columns, ["cells", "numbers"]],
  ].flatMap(([owners, keys]) => owners.flatMap((owner) => keys.map((key) => [owner, key])));
  await Promise.all(parts.map(async ([owner, key]) => (owner[key] &&= await unpack(owner[key]))));
  let place = 0;
  data.places = data.steps.map((step) => (place += step));
  data.everyone = data.places.map((_, row) => row);
  for (const column of data.columns) {
    column.numbers = column.isNumeric ? Float64Array.from(column.numbers ?? column.cells, asNumber) : null;
  }
  data.names = data.columns.find((column) => column.role === "name");
  return data;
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

function rowTitle(data, row) {
  const where = `${data.noun} ${data.places[row]}`;
  const name = data.names?.cells[row];
  return name ? `${name} (${where})` : where;
}

function structure(data, row) {
  const svg = data.molecules[row];
  return svg && make("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: rowTitle(data, row) });
}
