// Find rows by words in any order, whatever their case and accents, or by their place in the file.
const PLACE = /^(row|line) (\d+)|\((row|line) (\d+)\)$/i;
const UNACCENTED = { ł: "l", ø: "o", đ: "d", ß: "ss", æ: "ae", œ: "oe", ı: "i" };

function folded(text) {
  const plain = text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
  return plain.replace(/[łøđßæœı]/g, (letter) => UNACCENTED[letter]).replace(/[^\p{L}\p{N}]+/gu, " ").trim();
}

class Search {
  constructor(data) {
    this.data = data;
  }

  // The best matches come first.
  find(query) {
    const { data } = this;
    const [, ...place] = query.trim().match(PLACE) ?? [];
    const [noun, number] = place.filter(Boolean);
    const row = (noun?.toLowerCase() === "line" ? data.lines : data.rows)?.indexOf(Number(number)) ?? -1;
    if (row >= 0) return [row];
    const columns = data.columns.filter((column) => !column.numbers || column.role !== "measured");
    const phrase = folded(query);
    // Signs, as in a formula, count only where there are no words to go by, or in a whole name.
    if (!phrase) return data.everyone.filter((row) => columns.some(({ cells }) => cells[row].includes(query.trim())));
    this.texts ??= data.everyone.map((row) => ` ${folded(columns.map(({ cells }) => cells[row]).join(" "))} `);
    const words = phrase.split(" ");
    const has = (before, after) => (row) => words.every((word) => this.texts[row].includes(before + word + after));
    // "male" must not find "female", so the inside of a word counts only if nothing starts so.
    let found = data.everyone.filter(has(" ", ""));
    if (!found.length) found = data.everyone.filter(has("", ""));
    const isWhole = has(" ", " ");
    const rank = (row) => {
      const name = data.names?.cells[row] ?? "";
      return name === query.trim() ? 0 : !isWhole(row) ? 3 : folded(name) === phrase ? 1 : 2;
    };
    const ranked = [[], [], [], []];
    for (const row of found) ranked[rank(row)].push(row);
    return ranked.flat();
  }
}
