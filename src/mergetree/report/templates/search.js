// Find rows by terms in any order, whatever their case and accents, or by their place in the file.
const PLACE = /^(row|line) (\d[\d,]*)\b|\((row|line) (\d[\d,]*)\)$/i;
const UNACCENTED = { ł: "l", ø: "o", đ: "d", ß: "ss", æ: "ae", œ: "oe", ı: "i", "’": "'", "“": '"', "”": '"' };
const LETTER = "[\\p{L}\\p{N}]";

function folded(text) {
  const plain = text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
  return plain.replace(/[łøđßæœı’“”]/g, (letter) => UNACCENTED[letter]).replace(/\s+/g, " ").trim();
}

class Search {
  constructor(data) {
    this.data = data;
  }

  // The first way that finds any rows has the say.
  find(text) {
    const { columns } = this.data;
    const query = text.trim();
    const worded = columns.filter((column) => !column.numbers || column.role !== "measured");
    const ways = [
      () => this.byPlace(query),
      () => this.bySmiles(query),
      () => this.byColumn(folded(query)),
      () => this.byTerms(query, worded, `(?<!${LETTER})`),
      // "male" must not find "female", so the inside of a word counts only if nothing starts so.
      () => this.byTerms(query, worded, ""),
      () => this.byTerms(query, columns, `(?<!${LETTER})`),
    ];
    for (const way of ways) {
      const rows = way();
      if (rows) return rows;
    }
    return [];
  }

  byPlace(query) {
    const [noun, number] = (query.match(PLACE) ?? []).slice(1).filter(Boolean);
    if (!noun) return null;
    const row = (noun.toLowerCase() === "line" ? this.data.lines : this.data.rows)?.indexOf(Number(number.replaceAll(",", "")));
    return row >= 0 ? [row] : null;
  }

  // In a SMILES, c and C are different atoms.
  bySmiles(query) {
    const { hasMolecules, columns, everyone } = this.data;
    return hasMolecules ? orNull(everyone.filter((row) => columns.some(({ cells }) => cells[row] === query))) : null;
  }

  // As in "ID 307" or "island: Dream".
  byColumn(query) {
    for (const column of this.data.columns) {
      const name = folded(column.name);
      const value = query.startsWith(name) && query.slice(name.length).match(/^[:= ]+(.+)/)?.[1];
      const rows = value && orNull(this.data.everyone.filter((row) => cellsOf(column)[row] === value));
      if (rows) return rows;
    }
    return null;
  }

  // A term is a word with its punctuation, or a phrase in quotes, and must lie within one cell.
  byTerms(query, columns, before) {
    const { everyone, names } = this.data;
    const terms = [...folded(query).matchAll(/"([^"]+)"|\S+/g)].map(([word, phrase]) => phrase ?? word);
    const texts = columns.map(cellsOf);
    const has = (after) => {
      const patterns = terms.map((term) => new RegExp(before + term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&") + after, "u"));
      return (row) => patterns.every((pattern, k) => texts.some((cells) => cells[row].includes(terms[k]) && pattern.test(cells[row])));
    };
    const [isWhole, phrase] = [has(`(?!${LETTER})`), terms.join(" ")];
    const rank = (row) => (names?.cells[row] === query ? 0 : !isWhole(row) ? 3 : names && cellsOf(names)[row] === phrase ? 1 : 2);
    const ranked = [[], [], [], []];
    for (const row of everyone.filter(has(""))) ranked[rank(row)].push(row);
    return orNull(ranked.flat());
  }
}

const orNull = (rows) => (rows.length ? rows : null);
const cellsOf = (column) => (column.folded ??= column.cells.map(folded));
