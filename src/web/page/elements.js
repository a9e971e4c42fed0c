// Makes elements. Text from a profile only ever becomes a text node or an attribute's value.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag with any classes, as in "td.dim"
 * @param {Record<string, string | number | boolean | (() => void)>} attributes
 * @param {...(Node | string)} children
 */
function make(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const isDrawn = ["svg", "line", "text", "polyline", "circle"].includes(name);
  const element = isDrawn
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else element.setAttribute(key, String(value));
  }
  element.append(...children);
  return element;
}

/** @type {Record<string, [string, number][]>} */
const SCALES = {
  bytes: [["B", 1], ["kB", 2 ** 10], ["MB", 2 ** 20], ["GB", 2 ** 30], ["TB", 2 ** 40]],
  nanoseconds: [["ns", 1], ["µs", 1e3], ["ms", 1e6], ["s", 1e9]],
  microseconds: [["µs", 1], ["ms", 1e3], ["s", 1e6]],
  milliseconds: [["ms", 1], ["s", 1e3]],
  millionths: [["", 1e6]],
};

/** @param {number} value @param {string} [unit] */
function formatValue(value, unit = column().unit) {
  if (!Object.hasOwn(SCALES, unit) || !value) return value.toLocaleString("en");
  const fitting = SCALES[unit].filter(([, size]) => size <= Math.abs(value));
  const [symbol, size] = fitting.at(-1) ?? SCALES[unit][0];
  return `${Number((value / size).toFixed(2))} ${symbol}`.trim();
}

/** @param {number} value */
function formatFigure(value) {
  return (column().isSigned && value > 0 ? "+" : "") + formatValue(value);
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
  return whole ? `${((100 * part) / whole).toFixed(1)}%` : "";
}

/** A figure, whose exact value is in its tooltip. @param {string} tag @param {number} value */
function figureIn(tag, value, text = formatFigure(value)) {
  return make(tag, { "data-value": value, title: `${value} ${column().unit}` }, text);
}

/** @param {number} id of a function */
function heading(id, more = "") {
  return make("h2", { title: profile.names[id] ?? "" }, profile.shortNames[id] ?? "", more);
}

/** @param {string} text */
function message(text) {
  return make("p.message", {}, text);
}

/** @param {string} tag @param {(Node | string)[]} heads the last is a name's @param {Node[]} rows */
function table(tag, heads, rows) {
  const cells = heads.map((head, i) => make(i === heads.length - 1 ? "th.name" : "th", {}, head));
  const body = make("tbody", {});
  for (const row of rows) body.append(row);
  return make(tag, {}, make("thead", {}, make("tr", {}, ...cells)), body);
}
