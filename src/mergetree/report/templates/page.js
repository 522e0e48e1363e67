let chosen = null;

function choose(label) {
  chosen = label === chosen || label === "other" ? null : label;
  for (const part of document.querySelectorAll("[data-cluster]")) {
    part.classList.toggle("dimmed", chosen !== null && part.dataset.cluster !== chosen);
  }
  for (const row of document.querySelectorAll("[data-choice]")) {
    const isChosen = row.dataset.choice === chosen;
    row.classList.toggle("chosen", isChosen);
    row.querySelector("button").setAttribute("aria-pressed", isChosen);
  }
}

document.addEventListener("click", (event) => {
  const source = event.target.closest("[data-choice], [data-cluster]");
  if (source) choose(source.dataset.choice ?? source.dataset.cluster);
});

const tip = document.getElementById("tip");
for (const figure of document.querySelectorAll("figure")) {
  const svg = figure.querySelector("svg");
  const dots = JSON.parse(figure.querySelector("script").textContent);
  const point = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    let nearest = null;
    let reach = 8;
    for (const [x, y, name] of dots) {
      const distance = Math.hypot(x - at.x, y - at.y);
      if (distance < reach) [nearest, reach] = [name, distance];
    }
    tip.hidden = nearest === null;
    tip.textContent = nearest;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 14}px`;
  };
  svg.addEventListener("pointermove", point);
  svg.addEventListener("pointerdown", point);
  svg.addEventListener("mouseleave", () => (tip.hidden = true));
}
addEventListener("scroll", () => (tip.hidden = true));
