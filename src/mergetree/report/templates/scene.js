// What the map shows of the state: the dots' colours, the rings and the labels.
const PALE = "#e6e6e6";
const TIP_COLUMNS = 8;
const MOST_RINGED = 30;
const FEW_DOTS = 300; // So few marked dots are drawn larger.

// A colour as the four bytes of a pixel.
const pixel = (hex) => new Uint32Array(Uint8Array.of(...hex.match(/\w\w/g).map((part) => parseInt(part, 16)), 255).buffer)[0];

function sceneOf(state, palette) {
  const { data, rows, chosen, level } = state;
  const [pixels, pale] = [palette.colours.map(pixel), pixel(PALE)];
  const marked = rows.length < data.count ? new Uint8Array(data.count) : null;
  if (marked) for (const row of rows) marked[row] = 1;
  const colours = Uint32Array.from(data.everyone, (row) => (marked && !marked[row] ? pale : pixels[palette.codes(row)]));
  const isFaint = (code) => code === 0 || code > data.colours.clusters.length;
  const isBehind = (row) => colours[row] === pale || (!marked && isFaint(palette.codes(row)));
  const order = Int32Array.from([...data.everyone.filter(isBehind), ...data.everyone.filter((row) => !isBehind(row))]);
  const bold = chosen.row !== null ? [chosen.row] : state.hits && rows.length <= MOST_RINGED ? rows : [];
  const flagged = [...data.outliers.values()].filter(({ isFlagged }) => isFlagged);
  const named = bold.map((row) => ({ row, rise: 22, texts: [50, 20].map((most) => shortened(rowTitle(data, row), most)) }));
  const labels = [...named, ...clusterLabels(state)];
  return {
    focus: marked || bold.length ? (labels[0]?.row ?? rows[0]) : undefined,
    view: data.views[chosen.view],
    clusters: level.labels,
    colours,
    order,
    marked,
    few: marked && rows.length <= FEW_DOTS ? rows : [],
    rings: [...flagged.map(({ row }) => ({ row })), ...bold.map((row) => ({ row, isBold: true }))],
    labels,
  };
}

// Each described cluster that has marked rows is named at the middle of those.
function clusterLabels(state) {
  const { data, level, rows, chosen } = state;
  if (level.sizes.size < 2) return [];
  const { x, y } = data.views[chosen.view];
  const members = new Map([...level.described.keys()].map((cluster) => [cluster, []]));
  for (const row of rows) members.get(level.labels[row])?.push(row);
  return [...members]
    .filter(([, own]) => own.length)
    .sort((a, b) => b[1].length - a[1].length)
    .map(([cluster, own]) => {
      const [a, b] = [x, y].map((values) => Int32Array.from(own, (row) => values[row]).sort()[own.length >> 1]);
      const distance = (row) => Math.hypot(x[row] - a, y[row] - b);
      const row = own.reduce((best, row) => (distance(row) < distance(best) ? row : best));
      const texts = [46, 16].map((most) => `${cluster} ${shortened(state.nameOf(cluster), most)}`);
      return { row, cluster, rise: rows.length < data.count ? 20 : 11, texts: [...texts, `${cluster}`] };
    });
}

// The columns that matter come first: what makes the row odd, its colour, and its cluster's marks.
function tipLines(state, row) {
  const { data, level, hasConfidence } = state;
  const outlier = data.outliers.get(row);
  const first = [...(outlier?.columns ?? []), state.colouring.name, ...(level.described.get(level.labels[row])?.columns ?? [])];
  const rank = ({ name, role }) => (role === "prose" ? -1 : first.includes(name) ? first.indexOf(name) : first.length);
  const columns = data.columns.filter((column) => column !== data.names && column.cells[row] !== "");
  return [
    shortened(rowTitle(data, row), 200),
    state.titleOf(level.labels[row]),
    hasConfidence && `Confidence ${data.confidence[row]}%: how surely it stays there in resamples`,
    outlier?.reason,
    ...columns.sort((a, b) => rank(a) - rank(b)).slice(0, TIP_COLUMNS).map(({ name, cells }) => `${name}: ${shortened(cells[row], 300)}`),
    structure(data, row),
  ].filter(Boolean);
}
