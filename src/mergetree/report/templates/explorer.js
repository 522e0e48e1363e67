// What is chosen, and how the map, the legend and the table follow it.
const PALE = "#e6e6e6";
const TIP_COLUMNS = 8;
const MOST_RINGED = 30;
const FEW_DOTS = 300; // So few marked dots are drawn larger.

// A colour as the four bytes of a pixel.
const pixel = (hex) => new Uint32Array(Uint8Array.of(...hex.match(/\w\w/g).map((part) => parseInt(part, 16)), 255).buffer)[0];
const tint = (hex) => hex.replace(/\w\w/g, (part) => Math.round(150 + parseInt(part, 16) / 3).toString(16));
const swatch = (colour) => make("i", { style: `background: ${colour}` });
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

class Explorer {
  constructor(data) {
    Object.assign(this, { data, level: data.levels[data.level], cluster: null, query: "", picked: null });
    this.scene = { view: data.views[0] };
    this.table = new RowTable(data, (row) => this.pick(row));
    const onPoint = (row, x, y) => showTip(x, y, row === null ? [] : this.tipLines(row));
    const onPick = (row, x, y) => {
      this.choose(row === null || this.level.labels[row] < 0 ? null : this.level.labels[row]);
      onPoint(row, x, y);
    };
    this.map = data.views.length ? new DotMap(byId("map"), this.scene, { onPoint, onPick }) : null;
    document.querySelector(".chart").hidden = byId("colour").parentElement.hidden = !this.map;
    this.wire();
    this.showLevel();
  }

  wire() {
    const { data } = this;
    const fill = (id, titles, first, onchange) => {
      byId(id).append(...titles.map((title, k) => new Option(title, k, false, k === first)));
      byId(id).parentElement.hidden ||= titles.length < 2;
      byId(id).onchange = () => onchange(Number(byId(id).value));
    };
    const levels = data.levels.map(({ count }, k) => counted(count, "cluster") + (k === data.level ? " (reported)" : ""));
    fill("level", levels, data.level, (k) => this.showLevel(data.levels[k]));
    this.colourings = [
      { name: "cluster" },
      ...(data.confidence ? [{ name: "confidence %", numbers: data.confidence, range: [0, 100] }] : []),
      ...data.columns.filter((column) => column.role !== "name" && column.role !== "prose"),
    ];
    const asked = this.colourings.findIndex(({ name }, k) => k && name === data.colourBy);
    fill("colour", this.colourings.map(({ name }) => name), Math.max(asked, 0), () => this.paint());
    fill("view", data.views.map(({ title }) => title), 0, (k) => {
      this.scene.view = data.views[k];
      this.map.showAll();
      this.paint();
    });
    byId("zoom-in").onclick = () => this.map.zoomBy(1.5);
    byId("zoom-out").onclick = () => this.map.zoomBy(1 / 1.5);
    byId("zoom-all").onclick = () => this.map.showAll();
    byId("search").oninput = () => this.choose(null, byId("search").value);
    byId("filter").oninput = () => this.choose(this.cluster, byId("filter").value);
    addEventListener("keydown", (event) => event.key === "Escape" && this.choose(null));
    onChoice((label, isChosen) => {
      const isReported = this.level === data.levels[data.level];
      if (!isReported) this.showLevel(data.levels[(byId("level").value = data.level)]);
      this.choose(isChosen && isReported ? null : label);
    });
    for (const line of document.querySelectorAll("[data-outlier]")) {
      line.onclick = () => this.pick(data.outliers[line.dataset.outlier], line);
    }
  }

  colourOf(label) {
    const { clusters, faint } = this.data.colours;
    return label < 0 ? faint : clusters[label % clusters.length];
  }

  titleOf(label) {
    const name = this.level.clusters[label]?.name;
    return label < 0 ? "Noise" : `Cluster ${label}${name ? `: ${name}` : ""}`;
  }

  showLevel(level = this.level) {
    this.level = level;
    const { total } = level;
    const entry = (label, name, size, stability, picture) => {
      const facts = [`${counted(size, "row")} (${percent(size / total)})`, stability].filter(Boolean).join(" · ");
      const title = make("span", {}, make("strong", {}, label < 0 ? "Noise" : `${label} `), name, make("small", {}, facts));
      const onclick = () => this.choose(this.cluster === label ? null : label);
      return make("li", { value: label }, make("button", { type: "button", onclick }, swatch(this.colourOf(label)), title, picture));
    };
    const entries = level.clusters.map(({ name, size, facts, representative }, label) =>
      entry(label, name, size, facts.stability, structure(this.data, representative)),
    );
    if (level.noise) entries.push(entry(-1, "", level.noise));
    const rest = level.count - level.clusters.length;
    const more = rest ? [make("li", { className: "note" }, `${counted(rest, "smaller cluster")} can be chosen on the map.`)] : [];
    byId("legend").replaceChildren(...entries, ...more);
    this.entries = entries;
    this.choose(null);
  }

  choose(cluster, query = "") {
    const { data, level } = this;
    const isNew = cluster !== this.cluster || cluster === null;
    Object.assign(this, { cluster, query, picked: null });
    byId("search").value = cluster === null ? query : "";
    byId("filter").value = query;
    const members = cluster === null ? data.everyone : data.everyone.filter((row) => level.labels[row] === cluster);
    this.rows = query.trim() ? this.matching(members, query.trim().toLowerCase()) : members;
    byId("found").value = query.trim() ? `${counted(this.rows.length, "row")} found` : "";
    for (const entry of this.entries) markRow(entry, entry.value === cluster);
    // The figures show the reported level, so there the clusters are marked that hold these rows.
    const reported = data.levels[data.level].labels;
    markClusters(cluster === null ? null : new Set(members.map((row) => reported[row])));
    if (isNew) this.describe(members);
    this.table.show(this.rows, level.labels);
    if (this.rows.length && query) this.map?.reveal(this.rows[0]);
    this.paint();
  }

  // Rows of that very name come first.
  matching(rows, query) {
    const { data } = this;
    const texts = data.columns.filter((column) => !column.numbers || column.role !== "measured");
    this.haystack ??= data.everyone.map((row) => texts.map(({ cells }) => cells[row]).join("\n").toLowerCase());
    const found = rows.filter((row) => this.haystack[row].includes(query) || `${data.noun} ${data.places[row]}` === query);
    const isExact = (row) => data.names?.cells[row].toLowerCase() === query;
    return [...found.filter(isExact), ...found.filter((row) => !isExact(row))];
  }

  describe(members) {
    const { data, cluster } = this;
    const known = this.level.clusters[cluster];
    byId("chosen").classList.toggle("has-choice", cluster !== null);
    byId("chosen-title").textContent = cluster === null ? "Rows" : this.titleOf(cluster);
    const facts = known ? { representative: rowTitle(data, known.representative), ...known.facts } : {};
    const lines = Object.entries(facts).map(([title, text]) => make("p", {}, make("small", {}, `${title}: `), text));
    const hint = make("p", { className: "note" }, "Choose a cluster, in the legend or on the map, to see its profile and its members.");
    byId("facts").replaceChildren(...(cluster === null ? [hint] : lines));
    const drawn = known ? [...new Set([known.representative, ...members])].filter((row) => data.molecules[row]).slice(0, 7) : [];
    const caption = (row) => make("figcaption", {}, row === known.representative ? "representative" : `${data.noun} ${data.places[row]}`);
    byId("molecules").replaceChildren(...drawn.map((row) => make("figure", {}, structure(data, row), caption(row))));
    byId("profile").replaceChildren(...(cluster === null ? [] : profileOf(data, members, this.colourOf(cluster))));
  }

  pick(row, line) {
    if (!this.map) return;
    this.picked = { row, reason: line?.lastElementChild.textContent };
    for (const other of document.querySelectorAll("[data-outlier]")) markRow(other, other === line);
    byId("map").scrollIntoView({ block: "nearest" });
    this.map.reveal(row);
    this.paint();
  }

  tipLines(row) {
    const { data } = this;
    const values = data.columns.filter((column) => column !== data.names && column.cells[row] !== "");
    const colouring = this.colourings[byId("colour").value];
    values.sort((a, b) => (b === colouring) - (a === colouring));
    const confidence = data.confidence && this.level === data.levels[data.level] ? ` (confidence ${data.confidence[row]}%)` : "";
    return [
      shortened(rowTitle(data, row), 200),
      this.titleOf(this.level.labels[row]) + confidence,
      ...values.slice(0, TIP_COLUMNS).map(({ name, cells }) => `${name}: ${shortened(cells[row], 300)}`),
      structure(data, row),
    ].filter(Boolean);
  }

  paint() {
    if (!this.map) return;
    const { data, scene, picked } = this;
    const { palette, codes, key } = this.colouring();
    const [pixels, pale] = [palette.map(pixel), pixel(PALE)];
    const marked = this.rows.length < data.count ? new Uint8Array(data.count) : null;
    if (marked) for (const row of this.rows) marked[row] = 1;
    const colours = Uint32Array.from(data.everyone, (row) => (marked && !marked[row] ? pale : pixels[codes(row)]));
    const isBehind = (row) => colours[row] === pale || (!marked && (codes(row) === 0 || codes(row) > data.colours.clusters.length));
    const order = Int32Array.from([...data.everyone.filter(isBehind), ...data.everyone.filter((row) => !isBehind(row))]);
    const found = this.query && this.rows.length <= MOST_RINGED ? this.rows : [];
    const bold = picked ? [picked.row] : found;
    const rings = [...data.outliers.slice(0, data.flagged).map((row) => ({ row })), ...bold.map((row) => ({ row, isBold: true }))];
    const named = bold.map((row) => {
      const title = shortened(rowTitle(data, row), 50);
      return { row, rise: 22, texts: [...(picked?.reason ? [`${title}: ${picked.reason}`] : []), title] };
    });
    Object.assign(scene, { colours, order, marked, few: marked && this.rows.length <= FEW_DOTS ? this.rows : [], rings, labels: [...named, ...this.clusterLabels()] });
    byId("key").replaceChildren(...key);
    const sentences = [picked?.reason && `${rowTitle(data, picked.row)}: ${picked.reason}.`, scene.view.caption, data.flagged && "Outliers are ringed.", "Scroll to zoom, and drag to move."];
    byId("caption").textContent = sentences.filter(Boolean).join(" ");
    this.map.redraw();
  }

  // A palette whose first colour is for noise and gaps, each row's place in it, and its key.
  colouring() {
    const { clusters, classes, scale, faint } = this.data.colours;
    const { name, numbers, cells, range } = this.colourings[byId("colour").value];
    const { labels } = this.level;
    const title = make("span", {}, make("strong", {}, name));
    if (numbers) {
      const sorted = Float64Array.from(numbers).filter(Number.isFinite).sort();
      const [low, high] = range ?? [0.02, 0.98].map((share) => sorted[Math.round(share * (sorted.length - 1))] ?? 0);
      const step = (value) => Math.min(Math.max(Math.floor((scale.length * (value - low)) / (high - low || 1)), 0), scale.length - 1);
      const ramp = make("span", { className: "ramp", style: `background: linear-gradient(90deg, ${scale})` });
      const key = [title, make("span", {}, rounded(low)), ramp, make("span", {}, rounded(high))];
      return { palette: [faint, ...scale], codes: (row) => (isNaN(numbers[row]) ? 0 : 1 + step(numbers[row])), key };
    }
    if (!cells) {
      // When the colours run out they return as tints, which leave the large clusters in front.
      const isTinted = (label) => label >= clusters.length && label !== this.cluster;
      const codes = (row) => (labels[row] < 0 ? 0 : 1 + (labels[row] % clusters.length) + clusters.length * isTinted(labels[row]));
      return { palette: [faint, ...clusters, ...clusters.map(tint)], codes, key: [] };
    }
    const values = tally(cells, this.data.everyone).map(([value]) => value);
    const place = new Map(values.slice(0, classes.length).map((value, k) => [value, k + 1]));
    const key = [...place].map(([value, k]) => make("span", {}, swatch(classes[k - 1]), value || "(empty)"));
    if (values.length > place.size) key.push(make("span", {}, swatch(faint), counted(values.length - place.size, "other")));
    return { palette: [faint, ...classes], codes: (row) => place.get(cells[row]) ?? 0, key: [title, ...key] };
  }

  clusterLabels() {
    const { level, cluster } = this;
    const { view } = this.scene;
    if (level.count < 2) return [];
    view.centres ??= new Map();
    if (!view.centres.has(level)) view.centres.set(level, centralRows(view, level));
    return level.clusters
      .map(({ name }, label) => ({ label, row: view.centres.get(level)[label], rise: cluster === null ? 11 : 18, texts: [`${label} ${shortened(name, 46)}`, `${label}`] }))
      .filter(({ label, row }) => row !== undefined && (cluster === null || label === cluster));
  }
}

// For each named cluster, the member that is nearest to its median place.
function centralRows({ x, y }, { labels, clusters }) {
  const members = clusters.map(() => []);
  labels.forEach((label, row) => members[label]?.push(row));
  return members.map((rows) => {
    const [a, b] = [x, y].map((values) => Int32Array.from(rows, (row) => values[row]).sort()[rows.length >> 1]);
    const distance = (row) => Math.hypot(x[row] - a, y[row] - b);
    return rows.reduce((best, row) => (distance(row) < distance(best) ? row : best), rows[0]);
  });
}

readData().then((data) => {
  window.explorer = new Explorer(data);
  byId("explorer").setAttribute("aria-busy", false);
});
