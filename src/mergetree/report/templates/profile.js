// The chosen cluster: what is known of it, and how its rows differ from all the others.
const DRAWN = 48;

function describeCluster(state) {
  const { data, chosen: { cluster } } = state;
  const known = state.level.described.get(cluster);
  byId("chosen").classList.toggle("has-choice", cluster !== null);
  const facts = known ? { representative: rowTitle(data, known.representative), ...known.facts } : {};
  const lines = Object.entries(facts).map(([title, text]) => make("p", {}, make("small", {}, `${title}: `), text));
  const hint = make("p", { className: "note" }, "Choose a cluster, in the legend or on the map, to see its profile and its members, and to name it.");
  byId("facts").replaceChildren(...(cluster === null ? [hint] : lines));
  byId("molecules").replaceChildren(...(cluster === null || !data.hasMolecules ? [] : moleculesOf(state, known)));
  byId("profile").replaceChildren(...profileOf(known?.profile ?? [], state.colourOf(cluster)));
}

function moleculesOf({ data, members, level, chosen }, known) {
  const drawn = [...new Set([known?.representative, ...members])].filter((row) => data.molecules[row]).slice(0, DRAWN);
  const figure = (picture, caption) => make("figure", {}, picture, make("figcaption", {}, caption));
  const caption = (row) => shortened(rowTitle(data, row), 80) + (row === known?.representative ? ", the representative" : "");
  const size = level.sizes.get(chosen.cluster);
  const share = drawn.length ? `${drawn.length} of its ${counted(size, "molecule")} ${drawn.length === 1 ? "is" : "are"} drawn.` : "None is drawn.";
  const limit = `A page draws up to ${counted(data.mostMolecules, "molecule")}, from the largest clusters down.`;
  return [
    make("p", { className: "note" }, drawn.length < size && (drawn.length < DRAWN ? `${share} ${limit}` : share)),
    ...(known?.core && size > 1 ? [make("figure", { className: "core" }, drawing(known.core, "The common core"), make("figcaption", {}, "The common core"))] : []),
    ...drawn.map((row) => figure(structure(data, row), caption(row))),
  ];
}

function profileOf(lines, colour) {
  if (!lines.length) return [];
  const heading = "Medians and shares against the rest, the most telling first. A full bar means that the two do not overlap.";
  return [make("p", { className: "note" }, heading), ...lines.map((line) => profileRow(line, colour))];
}

function profileRow({ name, auc, text }, colour) {
  const style = `background: ${colour}; width: ${100 * Math.abs(auc - 0.5)}%; margin-left: ${100 * Math.min(auc, 0.5)}%`;
  const axis = make("span", { className: "axis" }, make("span", { className: "bar", style }));
  return make("div", {}, make("span", {}, name), axis, make("span", {}, text));
}
