// Choices are kept in the browser's history, for Reload and Back. They stay out of the address.
const HAS_HISTORY = location.protocol !== "about:"; // A notebook's frame has none.

// The file may have been written anew since the choices were made.
const keyOf = (data) => JSON.stringify([data.count, data.level, data.columns.length, data.views.length, data.levels.map(({ sizes }) => [...sizes].slice(0, 50))]);

function remembered(data) {
  return HAS_HISTORY && history.state?.key === keyOf(data) ? history.state.chosen : {};
}

// Typing is no step to go back by.
function remember(data, chosen, changed) {
  if (!HAS_HISTORY) return;
  const isStep = changed.size > 0 && !changed.has("query") && !changed.has("names");
  history[isStep ? "pushState" : "replaceState"]({ key: keyOf(data), chosen }, "");
}

function followHistory(state) {
  remember(state.data, state.chosen, new Set());
  addEventListener("popstate", () => {
    state.set({ ...remembered(state.data), names: state.chosen.names }, { isRecalled: true });
    remember(state.data, state.chosen, new Set()); // Going back takes no name away.
  });
}
