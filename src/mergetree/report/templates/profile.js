// The chosen cluster: what is known of it, and how its rows differ from all the others.
const PROFILED = 12;
const DRAWN = 24;
const FEW_VALUES = 250;

function describeCluster(state) {
  const { data, members, chosen: { cluster } } = state;
  const known = state.level.described.get(cluster);
  byId("chosen").classList.toggle("has-choice", cluster !== null);
  byId("chosen-title").textContent = cluster === null ? "Rows" : state.titleOf(cluster);
  const facts = known ? { representative: rowTitle(data, known.representative), ...known.facts } : {};
  const lines = Object.entries(facts).map(([title, text]) => make("p", {}, make("small", {}, `${title}: `), text));
  const hint = make("p", { className: "note" }, "Choose a cluster, in the legend or on the map, to see its profile and its members.");
  byId("facts").replaceChildren(...(cluster === null ? [hint] : lines));
  byId("molecules").replaceChildren(...(cluster === null || !data.hasMolecules ? [] : moleculesOf(state, known?.representative)));
  byId("profile").replaceChildren(...(cluster === null ? [] : profileOf(data, members, state.colourOf(cluster))));
}

function moleculesOf({ data, members, level, chosen }, representative) {
  const drawn = [...new Set([representative, ...members])].filter((row) => data.molecules[row]).slice(0, DRAWN);
  const caption = (row) => make("figcaption", {}, row === representative ? "representative" : placeOf(data, row));
  const size = level.sizes.get(chosen.cluster);
  const count = drawn.length < size ? `${drawn.length} of its ${counted(size, "molecule")} ${drawn.length === 1 ? "is" : "are"} drawn.` : "";
  return [make("p", { className: "note" }, count), ...drawn.map((row) => make("figure", {}, structure(data, row), caption(row)))];
}

function profileOf(data, members, colour) {
  const isMember = new Uint8Array(data.count);
  for (const row of members) isMember[row] = 1;
  const others = data.everyone.filter((row) => !isMember[row]);
  if (!others.length) return [];
  const lines = data.columns
    .filter((column) => column.role !== "name" && column.role !== "prose" && !(data.isPeriodic && column.role === "measured"))
    .map((column) => (column.numbers ? numberLine : classLine)(column, members, others))
    .filter(Boolean)
    .sort((a, b) => Math.abs(b.shift) - Math.abs(a.shift))
    .slice(0, PROFILED);
  if (!lines.length) return [];
  const heading = "Against the rest, the largest differences first. Bars are in standard deviations, up to 3.";
  return [make("p", { className: "note" }, heading), ...lines.map((line) => profileRow(line, colour))];
}

function profileRow({ name, shift, text }, colour) {
  const width = Math.min(Math.abs(shift) / 3, 1) * 50;
  const style = `background: ${colour}; width: ${width}%; margin-left: ${shift < 0 ? 50 - width : 50}%`;
  const axis = make("span", { className: "axis" }, make("span", { className: "bar", style }));
  return make("div", {}, make("span", {}, name), axis, make("span", {}, text));
}

function numberLine({ name, numbers }, members, others) {
  const [ours, theirs] = [members, others].map((rows) => rows.map((row) => numbers[row]).filter(Number.isFinite));
  const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
  const all = ours.concat(theirs);
  const centre = mean(all);
  const shift = (mean(ours) - mean(theirs)) / Math.sqrt(mean(all.map((value) => (value - centre) ** 2)));
  const text = () => `mean ${rounded(mean(ours))} against ${rounded(mean(theirs))}`;
  return Number.isFinite(shift) && { name, shift, text: text() };
}

function classLine({ name, cells }, members, others) {
  const theirs = new Map(tally(cells, others));
  if (theirs.size > Math.min(FEW_VALUES, others.length / 2)) return null;
  const lines = tally(cells, members).map(([value, count]) => {
    const [share, usual] = [count / members.length, (theirs.get(value) ?? 0) / others.length];
    const text = `${percent(share)} against ${percent(usual)}`;
    // A share has a deviation of a half at most.
    return { name: `${name}: ${value || "(empty)"}`, shift: 2 * (share - usual), text };
  });
  return lines.reduce((a, b) => (b.shift > a.shift ? b : a));
}
