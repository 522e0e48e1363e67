// What is chosen. Every part of the page is drawn from this alone, so no two parts can disagree.
class State {
  constructor(data, onChange) {
    Object.assign(this, { data, onChange, search: new Search(data) });
    const asked = data.colourings.findIndex(({ name }, k) => k && name === data.colourBy);
    this.chosen = { level: data.level, cluster: null, row: null, query: "", colouring: Math.max(asked, 0), view: 0, names: data.ownNames };
    Object.assign(this.chosen, remembered(data));
    this.derive(new Set(Object.keys(this.chosen)));
  }

  // Make some choices, and tell the page which have changed.
  set(choices, { isRecalled = false } = {}) {
    const changed = new Set(Object.keys(choices).filter((key) => choices[key] !== this.chosen[key]));
    Object.assign(this.chosen, choices);
    this.derive(changed);
    if (!isRecalled) remember(this.data, this.chosen, changed);
    this.onChange(changed);
  }

  derive(changed) {
    const { data, chosen } = this;
    this.level = data.levels[chosen.level];
    this.colouring = data.colourings[chosen.colouring];
    if (this.colouring.isOfReported && !this.hasConfidence) {
      [chosen.colouring, this.colouring] = [0, data.colourings[0]];
      changed.add("colouring");
    }
    this.names = new Map(this.isReported ? chosen.names : []);
    if (changed.has("query")) this.hits = chosen.query.trim() ? this.search.find(chosen.query) : null;
    if (!["level", "cluster", "query"].some((key) => changed.has(key))) return;
    const isMember = (row) => chosen.cluster === null || this.level.labels[row] === chosen.cluster;
    this.members = chosen.cluster === null ? data.everyone : data.everyone.filter(isMember);
    this.rows = this.hits ? this.hits.filter(isMember) : this.members;
    this.hitCounts = this.hits && new Map(tally(this.level.labels, this.hits));
  }

  // Choosing a thing again undoes the choice.
  toggleCluster(cluster) {
    this.set({ cluster: cluster === this.chosen.cluster ? null : cluster, row: null });
  }

  toggleRow(row) {
    if (row === this.chosen.row) return this.set({ row: null, cluster: this.clusterBeforeRow });
    if (this.chosen.row === null) this.clusterBeforeRow = this.chosen.cluster;
    this.set({ row, cluster: this.level.labels[row] });
  }

  // The chosen cluster becomes the one that holds the chosen row, or most of its rows.
  chooseLevel(level) {
    const { row, cluster } = this.chosen;
    const rows = row === null ? this.members : [row];
    this.clusterBeforeRow = null;
    this.set({ level, cluster: cluster === null ? null : (tally(this.data.levels[level].labels, rows)[0]?.[0] ?? null) });
  }

  // A search covers all clusters.
  chooseQuery(query) {
    this.set({ query, row: null, cluster: query.trim() ? null : this.chosen.cluster });
  }

  chooseName(name) {
    const others = this.chosen.names.filter(([cluster]) => cluster !== this.chosen.cluster);
    this.set({ names: name.trim() ? [...others, [this.chosen.cluster, name]] : others });
  }

  get isReported() {
    return this.chosen.level === this.data.level;
  }

  // Only the reported level was resampled.
  get hasConfidence() {
    return Boolean(this.data.confidence) && this.isReported;
  }

  nameOf(cluster) {
    return this.names.get(cluster) ?? this.level.described.get(cluster)?.name ?? "";
  }

  colourOf(cluster) {
    const { clusters, faint } = this.data.colours;
    return cluster < 0 ? faint : clusters[cluster % clusters.length];
  }

  titleOf(cluster) {
    const name = this.nameOf(cluster);
    return cluster < 0 ? "Noise" : `Cluster ${cluster}${name ? `: ${name}` : ""}`;
  }
}
