// Save tables, and figures as they are shown.
const SVG = "http://www.w3.org/2000/svg";
const PNG_SCALE = 3;

function saveFile(blob, name, suffix) {
  const stem = name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").slice(0, 80).trim().replaceAll(" ", "-");
  make("a", { href: URL.createObjectURL(blob), download: `${stem}.${suffix}` }).click();
}

function saveTable(lines, name) {
  const text = lines.map((cells) => cells.map((cell) => csvCell(String(cell))).join(",")).join("\r\n");
  saveFile(new Blob([`\ufeff${text}\r\n`], { type: "text/csv" }), name, "csv");
}

// A spreadsheet would run a cell that starts as a formula does.
function csvCell(text) {
  const safe = /^[=+\-@\t\r]/.test(text) && isNaN(Number(text.replace(",", "."))) ? `'${text}` : text;
  return /[",;\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

async function saveFigure(svg, name, format) {
  const text = new XMLSerializer().serializeToString(svg);
  if (format === "svg") return saveFile(new Blob([text], { type: "image/svg+xml" }), name, format);
  const image = make("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const canvas = make("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => saveFile(blob, name, format));
}

for (const figure of document.querySelectorAll("figure[data-name]")) {
  for (const button of figure.querySelectorAll("[data-format]")) {
    button.onclick = () => {
      const svg = [...figure.querySelectorAll(".picture")].find((each) => each.offsetParent).querySelector("svg").cloneNode(true);
      for (const part of svg.querySelectorAll(".dimmed")) part.setAttribute("opacity", 0.15);
      saveFigure(svg, figure.dataset.name, button.dataset.format);
    };
  }
}
