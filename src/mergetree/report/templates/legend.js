// The list of clusters. It is one stop for the Tab key, and the arrow keys move within it.
const PAGE_CLUSTERS = 200;

class Legend {
  constructor(state) {
    Object.assign(this, { state, list: byId("legend") });
    this.list.onkeydown = (event) => this.press(event);
    this.list.onscroll = () => {
      if (this.list.scrollTop + 2 * this.list.clientHeight > this.list.scrollHeight) this.extend();
    };
  }

  draw(changed) {
    const { level, hitCounts, chosen } = this.state;
    if (["level", "query", "colouring"].some((key) => changed.has(key))) {
      this.clusters = [...(hitCounts ?? level.sizes).keys()];
      this.makeUp = chosen.colouring ? this.makeUps() : null;
      this.list.replaceChildren();
      this.extend();
    }
    const place = this.clusters.indexOf(chosen.cluster);
    this.extend(place + 1);
    [...this.list.children].forEach((entry, k) => markRow(entry, k === place));
    if (this.list.children.length && (place >= 0 || !this.list.querySelector("[tabindex='0']"))) this.rest(Math.max(place, 0));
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

  extend(count = this.list.children.length + PAGE_CLUSTERS) {
    for (const cluster of this.clusters.slice(this.list.children.length, count)) this.list.append(this.entry(cluster));
  }

  entry(cluster) {
    const { state } = this;
    const { sizes, total, described } = state.level;
    const known = described.get(cluster);
    const size = `${counted(sizes.get(cluster), "row")} (${percent(sizes.get(cluster) / total)})`;
    const hits = state.hitCounts && `${state.hitCounts.get(cluster).toLocaleString("en")} found`;
    const facts = make("small", {}, [hits, size, known?.facts.stability].filter(Boolean).join(" · "));
    const title = make("span", {}, make("strong", {}, cluster < 0 ? "Noise" : `${cluster} `), known?.name, facts);
    const mark = this.makeUp ? this.makeUp(cluster) : swatch(state.colourOf(cluster));
    const picture = known && structure(state.data, known.representative);
    return make("li", {}, make("button", { type: "button", tabIndex: -1, onclick: () => state.toggleCluster(cluster) }, mark, title, picture));
  }

  // Make one entry the stop for the Tab key, and bring it into the list's view.
  rest(place) {
    const entry = this.list.children[place];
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
    const here = [...this.list.children].indexOf(event.target.closest("li"));
    const place = Math.min(Math.max(here + step, 0), this.clusters.length - 1);
    this.extend(place + 1);
    this.rest(place).focus();
  }
}
