// Turn the reader's actions into choices, and draw every part of the page from them.
class Explorer {
  constructor(data) {
    const state = new State(data, (changed) => this.draw(changed));
    Object.assign(this, { data, state, scene: {}, legend: new Legend(state), table: new RowTable(state) });
    const onPoint = (row, x, y) => showTip(x, y, row === null ? [] : tipLines(state, row));
    const onPick = (row, x, y) => {
      if (row === null) state.set({ cluster: null, row: null });
      else state.toggleRow(row);
      onPoint(row, x, y);
    };
    this.map = data.views.length ? new DotMap(byId("map"), this.scene, { onPoint, onPick }) : null;
    document.querySelector(".chart").hidden = byId("colour").parentElement.hidden = !this.map;
    this.listen();
    this.draw(new Set(Object.keys(state.chosen)));
  }

  listen() {
    const { data, state } = this;
    const fill = (id, titles, choose) => {
      byId(id).append(...titles.map((title, k) => new Option(title, k)));
      byId(id).parentElement.hidden ||= titles.length < 2;
      byId(id).onchange = () => choose(Number(byId(id).value));
    };
    fill("level", data.levels.map(({ title }, k) => title + (k === data.level ? " (reported)" : "")), (level) => state.chooseLevel(level));
    fill("colour", data.colourings.map(({ name }) => name), (colouring) => state.set({ colouring }));
    fill("view", data.views.map(({ title }) => title), (view) => state.set({ view }));
    byId("zoom-in").onclick = () => this.map.zoomBy(1.5);
    byId("zoom-out").onclick = () => this.map.zoomBy(1 / 1.5);
    byId("zoom-all").onclick = () => this.map.showAll();
    byId("search").oninput = () => state.chooseQuery(byId("search").value);
    addEventListener("keydown", (event) => event.key === "Escape" && state.set({ cluster: null, row: null, query: "" }));
    onChoice((cluster) => state.toggleCluster(cluster));
    listenForNames(state);
    followHistory(state);
    for (const button of document.querySelectorAll(".chart [data-format]")) {
      button.onclick = () => saveFigure(mapAsSvg(this.map, paletteOf(state).entries()), `${data.source} map`, button.dataset.format);
    }
    addEventListener("click", (event) => (this.anchor = event.target.closest(".scroll, figure, .stage, .tools")), true);
    for (const line of document.querySelectorAll("[data-outlier]")) {
      line.onclick = () => state.toggleRow(this.outlierOf(line));
    }
  }

  outlierOf(line) {
    return [...this.data.outliers.keys()][line.dataset.outlier];
  }

  // What the reader has just used stays where it is, however much changes above it.
  draw(changed) {
    const top = () => (this.anchor?.offsetParent ? this.anchor.getBoundingClientRect().top : 0);
    const before = top();
    this.drawParts(changed);
    if (before && top()) scrollBy(0, top() - before);
    this.anchor = null;
  }

  drawParts(changed) {
    const { chosen } = this.state;
    this.drawControls();
    for (const part of document.querySelectorAll("[data-level]")) part.hidden = Number(part.dataset.level) !== chosen.level;
    markClusters(chosen.cluster);
    for (const line of document.querySelectorAll("[data-outlier]")) markRow(line, this.outlierOf(line) === chosen.row);
    this.legend.draw(changed);
    if (changed.has("cluster") || changed.has("level")) describeCluster(this.state);
    drawNames(this.state);
    this.table.draw(changed);
    if (this.map) this.drawMap(changed);
  }

  drawControls() {
    const { data, chosen, hits, rows } = this.state;
    [byId("level").value, byId("colour").value, byId("view").value] = [chosen.level, chosen.colouring, chosen.view];
    data.colourings.forEach(({ isOfReported }, k) => (byId("colour").options[k].disabled = isOfReported && !this.state.hasConfidence));
    if (byId("search").value !== chosen.query) byId("search").value = chosen.query;
    const within = hits && chosen.cluster !== null ? `, ${rows.length.toLocaleString("en")} in this cluster` : "";
    byId("found").value = hits ? `${counted(hits.length, "row")} found${within}` : "";
  }

  drawMap(changed) {
    const { data, state, map } = this;
    const { row, cluster } = state.chosen;
    const palette = paletteOf(state);
    Object.assign(this.scene, sceneOf(state, palette));
    byId("key").replaceChildren(...palette.key);
    const reason = data.outliers.get(row)?.reason;
    const isRinged = this.scene.rings.some(({ isBold }) => !isBold);
    const how = "Drag to move. To zoom, use the buttons, pinch, or scroll with Ctrl.";
    byId("caption").textContent = [reason && `${rowTitle(data, row)}: ${reason}.`, this.scene.view.caption, isRinged && "Outliers are ringed.", how].filter(Boolean).join(" ");
    if (changed.has("view")) map.showAll();
    const isNarrowed = cluster !== null || state.hits;
    if (changed.has("row") && row !== null) map.reveal([row]);
    else if (isNarrowed && (changed.has("cluster") || changed.has("query"))) map.reveal(state.rows);
    map.redraw();
  }
}

readData().then((data) => {
  window.explorer = new Explorer(data);
  byId("explorer").setAttribute("aria-busy", false);
});
