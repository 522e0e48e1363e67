// The table of rows, which can be sorted and downloaded.
const PAGE_ROWS = 50;
const collator = new Intl.Collator("en", { numeric: true });

class RowTable {
  constructor(state) {
    Object.assign(this, { state, sorting: null });
    byId("more").onclick = () => this.addRows();
    byId("download").onclick = () => this.download();
    byId("show-all").onclick = () => state.set({ query: "" });
  }

  draw(changed) {
    const { data, level, rows, members, hits, chosen, hasConfidence } = this.state;
    if (["level", "cluster", "query"].some((key) => changed.has(key))) {
      const numeric = (name, cells) => ({ name, cells, numbers: cells });
      const taken = new Set(data.columns.map(({ name }) => name));
      const added = (name, cells) => numeric(taken.has(name) ? `${name} (mergetree)` : name, cells);
      const leading = data.columns.filter(({ role }) => role === "name" || role === "prose");
      this.columns = [
        data.lines ? added("line", data.lines) : added("row", data.rows),
        ...leading,
        added("cluster", level.labels),
        ...(hasConfidence ? [added("confidence %", data.confidence)] : []),
        ...data.columns.filter((column) => !leading.includes(column)),
      ];
      byId("rows").tHead.replaceChildren(make("tr", {}, ...this.columns.map((column) => this.heading(column))));
      const isPart = Boolean(hits) && chosen.cluster !== null && rows.length < members.length;
      byId("listed").value = isPart ? `${rows.length.toLocaleString("en")} of ${counted(members.length, "row")} match` : counted(rows.length, "row");
      byId("show-all").hidden = !isPart;
      byId("confidence").textContent = hasConfidence ? CONFIDENCE : "";
      this.fill();
    } else if (this.sorted.indexOf(chosen.row) >= byId("rows").tBodies[0].rows.length) this.fill();
    this.markChosen();
    if (changed.has("row")) this.showChosen();
  }

  // Only the table scrolls, and not the page.
  showChosen() {
    const [line, box] = [byId("rows").querySelector("tr.chosen"), byId("rows").parentElement];
    if (!line) return;
    const [top, bottom] = [line.offsetTop - byId("rows").tHead.offsetHeight, line.offsetTop + line.offsetHeight - box.clientHeight];
    box.scrollTop = Math.min(Math.max(box.scrollTop, bottom), top);
  }

  markChosen() {
    const place = this.sorted.indexOf(this.state.chosen.row);
    [...byId("rows").tBodies[0].rows].forEach((line, k) => markRow(line, k === place));
  }

  heading(column) {
    const onclick = () => {
      this.sorting = { name: column.name, sign: this.sorting?.name === column.name ? -this.sorting.sign : 1 };
      this.fill();
    };
    return make("th", { className: column.numbers ? "number" : "" }, make("button", { type: "button", onclick }, column.name));
  }

  fill() {
    const { sign, name } = this.sorting ?? {};
    const key = this.columns.find((column) => column.name === name);
    [...byId("rows").tHead.rows[0].cells].forEach((cell, k) => {
      cell.setAttribute("aria-sort", this.columns[k] !== key ? "none" : sign > 0 ? "ascending" : "descending");
    });
    // Whichever way they are sorted, the rows without a number come last.
    const byNumber = (a, b) => isNaN(key.numbers[a]) - isNaN(key.numbers[b]) || sign * (key.numbers[a] - key.numbers[b]);
    const byText = (a, b) => sign * collator.compare(key.cells[a], key.cells[b]);
    const { rows, chosen } = this.state;
    this.sorted = key ? [...rows].sort(key.numbers ? byNumber : byText) : rows;
    // A chosen row that would be far down is listed first, so that it can be seen and unchosen.
    if (this.sorted.indexOf(chosen.row) >= PAGE_ROWS) this.sorted = [chosen.row, ...this.sorted.filter((row) => row !== chosen.row)];
    byId("rows").tBodies[0].replaceChildren();
    this.addRows();
  }

  addRows() {
    const body = byId("rows").tBodies[0];
    for (const row of this.sorted.slice(body.rows.length, body.rows.length + PAGE_ROWS)) {
      const cells = this.columns.map(({ cells, numbers }, k) => {
        const text = String(cells[row]);
        const className = numbers ? "number" : text.length > 40 ? "long" : "";
        return make("td", { className }, k ? text : make("button", { type: "button", title: "Mark it on the map" }, text));
      });
      body.append(make("tr", { onclick: () => this.choose(row) }, ...cells));
    }
    byId("more").hidden = body.rows.length >= this.sorted.length;
    this.markChosen();
  }

  // The table may be drawn anew, and the keyboard must find its place again.
  choose(row) {
    this.state.toggleRow(row);
    byId("rows").tBodies[0].rows[this.sorted.indexOf(row)]?.querySelector("button").focus({ preventScroll: true });
  }

  download() {
    const { cluster, query } = this.state.chosen;
    const lines = this.sorted.map((row) => this.columns.map(({ cells }) => cells[row]));
    const title = [this.state.data.source, cluster === null ? "rows" : this.state.titleOf(cluster), query && `matching ${query}`];
    saveTable([this.columns.map(({ name }) => name), ...lines], title.join(" "));
  }
}
