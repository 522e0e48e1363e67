// The reader's own names for the reported clusters, and the file of them that --rename takes.
function listenForNames(state) {
  byId("name").oninput = () => state.chooseName(byId("name").value);
  byId("download-names").onclick = () => {
    const lines = state.chosen.names.flatMap(([cluster, name]) => (state.data.sources.get(cluster) ?? [cluster]).map((number) => [number, name.trim()]));
    saveTable([["cluster", "name"], ...lines.sort((a, b) => a[0] - b[0])], "names");
  };
}

function drawNames(state) {
  const { cluster, names } = state.chosen;
  const own = state.names.get(cluster) ?? "";
  byId("chosen-title").textContent = cluster === null ? "Rows" : state.titleOf(cluster);
  byId("name").parentElement.hidden = !state.isReported || cluster === null || cluster < 0;
  if (byId("name").value.trim() !== own.trim()) byId("name").value = own;
  byId("download-names").hidden = !names.length;
  for (const cell of document.querySelectorAll(`[data-level="${state.chosen.level}"] [data-choice] [data-title="Name"]`)) {
    cell.textContent = state.nameOf(Number(cell.parentElement.dataset.choice));
  }
}
