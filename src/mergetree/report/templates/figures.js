// What every page has: a tip, and clusters that can be marked in its tables and figures.
const byId = (id) => document.getElementById(id);

// Strings become text nodes, so a user's text is never read as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const tip = byId("tip");

function showTip(x, y, lines) {
  tip.replaceChildren(...lines.map((line) => make("p", {}, line)));
  tip.hidden = !lines.length;
  tip.style.left = "0";
  const fitsBelow = y + 14 + tip.offsetHeight < innerHeight;
  tip.style.top = `${Math.max(0, fitsBelow ? y + 14 : y - 14 - tip.offsetHeight)}px`;
  tip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 20))}px`;
}

const hideTip = () => (tip.hidden = true);
addEventListener("scroll", hideTip);

function markClusters(cluster) {
  for (const part of document.querySelectorAll("[data-cluster]")) {
    part.classList.toggle("dimmed", cluster !== null && Number(part.dataset.cluster) !== cluster);
  }
  for (const row of document.querySelectorAll("[data-choice]")) markRow(row, Number(row.dataset.choice) === cluster);
}

function markRow(row, isChosen) {
  row.classList.toggle("chosen", isChosen);
  row.querySelector("button").setAttribute("aria-pressed", isChosen);
}

function onChoice(choose) {
  document.addEventListener("click", (event) => {
    const source = event.target.closest("[data-choice], [data-cluster]");
    const label = Number(source?.dataset.choice ?? source?.dataset.cluster);
    if (label >= 0) choose(label);
  });
}

// What is folded away on the screen belongs in a print.
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));

for (const figure of document.querySelectorAll(".picture")) {
  const svg = figure.querySelector("svg");
  const dots = JSON.parse(figure.querySelector("script").textContent);
  const point = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    let [nearest, reach] = [[], 4];
    for (const [x, y, name] of dots) {
      const distance = Math.hypot(x - at.x, y - at.y);
      if (distance < reach) [nearest, reach] = [[name], distance];
    }
    showTip(event.clientX, event.clientY, nearest);
  };
  svg.addEventListener("pointermove", point);
  svg.addEventListener("pointerdown", point);
  svg.addEventListener("mouseleave", hideTip);
}
