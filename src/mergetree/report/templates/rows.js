// The table of rows, which can be sorted and downloaded.
const PAGE_ROWS = 50;
const collator = new Intl.Collator("en", { numeric: true });

class RowTable {
  constructor(state) {
    Object.assign(this, { state, sorting: null });
    byId("more").onclick = () => this.addRows();
    byId("download").onclick = () => this.download();
  }

  draw(changed) {
    const { data, level, rows, hasConfidence } = this.state;
    if (["level", "cluster", "query"].some((key) => changed.has(key))) {
      const numeric = (name, cells) => ({ name, cells, numbers: cells });
      const taken = new Set(data.columns.map(({ name }) => name));
      const added = (name, cells) => numeric(taken.has(name) ? `${name} (mergetree)` : name, cells);
      this.columns = [
        data.lines ? added("line", data.lines) : added("row", data.rows),
        ...(data.names ? [data.names] : []),
        added("cluster", level.labels),
        ...(hasConfidence ? [added("confidence %", data.confidence)] : []),
        ...data.columns.filter((column) => column !== data.names),
      ];
      byId("rows").tHead.replaceChildren(make("tr", {}, ...this.columns.map((column) => this.heading(column))));
      byId("listed").value = counted(rows.length, "row");
      byId("confidence").textContent = hasConfidence ? CONFIDENCE : "";
      this.fill();
    }
    this.markChosen();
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
      body.append(make("tr", { onclick: () => this.state.toggleRow(row) }, ...cells));
    }
    byId("more").hidden = body.rows.length >= this.sorted.length;
    this.markChosen();
  }

  download() {
    const lines = [this.columns.map(({ name }) => name)];
    for (const row of this.sorted) lines.push(this.columns.map(({ cells }) => String(cells[row])));
    const text = lines.map((cells) => cells.map(csvCell).join(",")).join("\r\n");
    const href = URL.createObjectURL(new Blob([`\ufeff${text}\r\n`], { type: "text/csv" }));
    const { cluster, query } = this.state.chosen;
    const title = [this.state.data.source, cluster === null ? "rows" : this.state.titleOf(cluster), query].join(" ");
    make("a", { href, download: `${folded(title).slice(0, 80).trim().replaceAll(" ", "-")}.csv` }).click();
  }
}

// A spreadsheet would run a cell that starts as a formula does.
function csvCell(text) {
  const safe = /^[=+\-@\t\r]/.test(text) && isNaN(Number(text.replace(",", "."))) ? `'${text}` : text;
  return /[",;\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
