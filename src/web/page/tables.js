// The top table, and a function's callers and callees.

const MOST_TABLE_ROWS = 500;

/** A bar, with whiskers for its interval. @param {Figure} figure @param {number} largest */
function barCell(figure, largest) {
  /** @param {number} value */
  const percent = (value) => Math.min((100 * Math.abs(value)) / (largest || 1), 100);
  const bar = make("div.bar", {}, make("i", { style: `width:${percent(figure.value)}%` }));
  const range = interval(figure);
  if (range && range[0] < range[1] && figure.weight) {
    const ends = range.map(percent);
    const low = range[0] < 0 && range[1] > 0 ? 0 : Math.min(...ends);
    bar.append(make("u", { style: `left:${low}%;width:${Math.max(...ends) - low}%` }));
  }
  return make("td", {}, bar);
}

/** The value, its share or its old value, and its interval. @param {Figure} figure @param {number} comparisons */
function figureCells(figure, comparisons) {
  const kind = column().isSigned ? verdict(figure, comparisons) : "plain";
  const context = column().old ? formatValue(figure.old) : formatShare(figure.value, current.root.figure.weight);
  const text = figure.weight ? formatInterval(figure) : "";
  return [
    figureIn(`td.${kind}`, figure.value),
    make("td.dim", {}, context),
make("td.dim.small", { "data-interval": String(interval(figure)) }, kind === "noise" && text ? `noise: ${text}` : text),
  ];
}

/** @param {string | Node} title */
function figureHeads(title) {
  return [title, column().old ? "was" : "share", column().variance ? "95% interval" : ""];
}

/** @param {number} id @param {string} view to go to */
function nameCell(id, view) {
  const name = profile.shortNames[id];
  return make("td.name", { title: profile.names[id] }, make("button", { click: () => change({ select: id, view }) }, name));
}

/** @param {number} shown @param {number} count */
function leftOut(shown, count) {
  return make("p.dim", {}, count > shown ? `${count - shown} smaller rows are not shown.` : "");
}

function functionRows() {
  return sumByGroup(current.zoomed.samples, profile.frameFunction).flatMap((sum, id) => [{ id, ...sum }]);
}

function topView() {
  const all = functionRows();
  const rows = all.filter((row) => current.matches?.[row.id] ?? true);
  const key = state.sort === "cum" ? "cum" : "flat";
  /** @param {{id: number}} a @param {{id: number}} b */
  const byName = (a, b) => (profile.names[a.id] < profile.names[b.id] ? -1 : 1);
  rows.sort((a, b) =>
    state.sort === "name"
      ? byName(a, b)
      : Math.abs(b[key].value) - Math.abs(a[key].value) || b.cum.weight - a.cum.weight || byName(a, b),
  );
  const largest = rows.reduce((most, row) => Math.max(most, ...(interval(row[key]) ?? [row[key].value]).map(Math.abs)), 0);
  /** @param {string} sort */
  const head = (sort) => make("button", { id: `by-${sort}`, click: () => change({ sort }) }, state.sort === sort ? `${sort} ▾` : sort);
  const lines = rows.slice(0, MOST_TABLE_ROWS).map((row) =>
    make(
      "tr",
      { "aria-selected": row.id === state.select },
      barCell(row[key], largest),
      ...figureCells(row.flat, all.length),
      ...figureCells(row.cum, all.length),
      nameCell(row.id, "callers"),
    ),
  );
  const heads = ["", ...figureHeads(head("flat")), ...figureHeads(head("cum")), head("name")];
  return [table("table", heads, lines), leftOut(lines.length, rows.length)];
}

/** The selected function, or else the one that costs most. */
function selection() {
  if (state.select >= 0) return state.select;
  const rows = functionRows().sort((a, b) => Math.abs(b.flat.value) - Math.abs(a.flat.value));
  return rows[0]?.id ?? -1;
}

function callersView() {
  const { start, depth, stacks, frameFunction } = profile;
  const id = selection();
  const of = column();
  const [own, whole] = [new Figure(), new Figure()];
  /** @type {Figure[][]} */
  const [callers, callees] = [[], []];
  for (const sample of current.zoomed.samples) {
    const [first, end] = [start[sample], start[sample] + depth[sample]];
    for (let at = first; at < end; at++) {
      if (frameFunction[stacks[at]] !== id) continue;
      whole.add(of, sample);
      if (at === first) own.add(of, sample);
      else (callees[frameFunction[stacks[at - 1]]] ??= new Figure()).add(of, sample);
      if (at + 1 < end) (callers[frameFunction[stacks[at + 1]]] ??= new Figure()).add(of, sample);
    }
  }
  /** @param {string} title @param {Figure[]} figures */
  const neighbours = (title, figures) => {
    const rows = figures.flatMap((figure, other) => (other === id ? [] : [{ figure, other }]));
    rows.sort((a, b) => b.figure.weight - a.figure.weight);
    const lines = rows.slice(0, MOST_TABLE_ROWS).map(({ figure, other }) =>
      make("tr", {}, barCell(figure, whole.weight), ...figureCells(figure, rows.length), nameCell(other, "callers")),
    );
    const body = rows.length ? table("table", ["", ...figureHeads(of.type), "name"], lines) : make("p.dim", {}, "None.");
    return make("section", { id: title.toLowerCase() }, make("h2", {}, title), body, leftOut(lines.length, rows.length));
  };
  return [
    heading(id),
    make("p", {}, figureIn("b", whole.value), " in all, of which ", figureIn("b", own.value), " is its own. ",
      make("button", { click: () => change({ select: id, view: "source" }) }, "Source")),
    neighbours("Callers", callers),
    neighbours("Callees", callees),
  ];
}
