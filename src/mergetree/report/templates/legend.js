// The list of clusters. It is one stop for the Tab key, and the arrow keys move within it.
// Of many clusters it holds a stretch, which begins at `start` and grows as it is scrolled.
const PAGE_CLUSTERS = 200;

class Legend {
  constructor(state) {
    Object.assign(this, { state, list: byId("legend") });
    this.list.onkeydown = (event) => this.press(event);
    this.list.onscroll = () => {
      if (this.list.scrollTop + 2 * this.list.clientHeight > this.list.scrollHeight) this.extend();
      if (this.list.scrollTop < this.list.clientHeight) this.extendBack();
    };
  }

  draw(changed) {
    const { level, hits, hitCounts, chosen } = this.state;
    if (["level", "query", "colouring", "names"].some((key) => changed.has(key))) {
      this.clusters = [...(hitCounts ?? level.sizes).keys()];
      this.makeUp = chosen.colouring ? this.makeUps() : null;
      this.firstHits = hits && new Map(hits.toReversed().map((row) => [level.labels[row], row]));
      this.restart(0);
    }
    const place = this.clusters.indexOf(chosen.cluster);
    if (place >= 0) this.rest(place);
    else if (this.clusters.length && !this.list.querySelector("[tabindex='0']")) this.rest(this.start);
    [...this.list.children].forEach((entry, k) => markRow(entry, this.start + k === place));
  }

  restart(start) {
    this.start = start;
    this.list.replaceChildren();
    this.extend();
  }

  // Under another colouring, each cluster shows the colours that its dots have.
  makeUps() {
    const { colours, codes } = paletteOf(this.state);
    const counts = new Map();
    this.state.level.labels.forEach((label, row) => {
      if (!counts.has(label)) counts.set(label, new Float64Array(colours.length));
      counts.get(label)[codes(row)]++;
    });
    return (cluster) => {
      const parts = [...(counts.get(cluster) ?? [])].map((count, k) => count && make("span", { style: `flex: ${count}; background: ${colours[k]}` }));
      return make("span", { className: "make-up" }, ...parts);
    };
  }

  extend() {
    const end = this.start + this.list.children.length;
    this.list.append(...this.clusters.slice(end, end + PAGE_CLUSTERS).map((cluster) => this.entry(cluster)));
  }

  extendBack() {
    if (!this.start) return;
    const [first, top, end] = [this.list.firstChild, this.list.scrollTop, this.start];
    this.start = Math.max(end - PAGE_CLUSTERS, 0);
    this.list.prepend(...this.clusters.slice(this.start, end).map((cluster) => this.entry(cluster)));
    this.list.scrollTop = top + first.offsetTop;
  }

  entry(cluster) {
    const { state } = this;
    const { sizes, total, described } = state.level;
    const known = described.get(cluster);
    const size = `${counted(sizes.get(cluster), "row")} (${percent(sizes.get(cluster) / total)})`;
    const hits = state.hitCounts && `${state.hitCounts.get(cluster).toLocaleString("en")} found`;
    const match = hits && state.data.names && shortened(state.data.names.cells[this.firstHits.get(cluster)], 40);
    const facts = make("small", {}, [hits, match, size, known?.facts.stability].filter(Boolean).join(" · "));
    const title = make("span", {}, make("strong", {}, cluster < 0 ? "Noise" : `${cluster} `), state.nameOf(cluster), facts);
    const mark = this.makeUp ? this.makeUp(cluster) : swatch(state.colourOf(cluster));
    const picture = known && (drawing(known.core, "The common core") || structure(state.data, known.representative));
    return make("li", {}, make("button", { type: "button", tabIndex: -1, onclick: () => state.toggleCluster(cluster) }, mark, title, picture));
  }

  // Make one entry the stop for the Tab key, and bring it into the list's view.
  rest(place) {
    if (!this.list.children[place - this.start]) this.restart(Math.max(place - PAGE_CLUSTERS / 2, 0));
    const entry = this.list.children[place - this.start];
    this.list.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    entry.firstChild.tabIndex = 0;
    const [top, bottom] = [entry.offsetTop, entry.offsetTop + entry.offsetHeight - this.list.clientHeight];
    this.list.scrollTop = Math.min(Math.max(this.list.scrollTop, bottom), top);
    return entry.firstChild;
  }

  press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    const here = this.start + [...this.list.children].indexOf(event.target.closest("li"));
    const place = Math.min(Math.max(here + step, 0), this.clusters.length - 1);
    this.rest(place).focus();
  }
}
