// The flame graph, root at the top. The canvas covers only the rows that are in view.

const ROW = 19;
const MOST_ROWS = 2000; // below the zoomed frame

/** @typedef {{node: TreeNode | null, level: number, x: number, width: number}} Box null: too small to draw */

const flame = {
  /** @type {Box[]} */
  boxes: [],
  /** @type {TreeNode | null} where the keyboard is */
  cursor: null,
};

/** @param {number} width */
function layOutFlame(width) {
  const { zoomed } = current;
  const scale = width / zoomed.figure.weight;
  /** @type {Box[]} */
  const boxes = [];
  for (let node = zoomed.parent; node; node = node.parent) boxes.push({ node, level: node.level, x: 0, width });
  let next = boxes.length;
  for (boxes.push({ node: zoomed, level: zoomed.level, x: 0, width }); next < boxes.length; next++) {
    const box = boxes[next];
    let [x, small] = [box.x, 0];
    for (const child of box.node?.children ?? []) {
      const childWidth = child.figure.weight * scale;
      if (childWidth < 2 || child.level > zoomed.level + MOST_ROWS) {
        small += childWidth;
      } else {
        boxes.push({ node: child, level: child.level, x, width: childWidth });
        x += childWidth;
      }
    }
    if (small >= 1) boxes.push({ node: null, level: box.level + 1, x, width: small });
  }
  return boxes;
}

/** @param {TreeNode} node */
function colourOf(node) {
  const isDark = document.documentElement.dataset.theme === "dark";
  /** @param {number} hue @param {number} saturation @param {number} strength from 0 to 1 */
  const tint = (hue, saturation, strength) =>
    `hsl(${hue} ${saturation * (isDark ? 0.7 : 1)}% ${isDark ? 22 + 18 * strength : 90 - 24 * strength}%)`;
  if (current.matches) return current.matches[node.id] ? tint(285, 80, 0.9) : tint(0, 0, 0.1);
  if (column().isSigned) {
    const change = verdict(node.figure, flame.boxes.length);
    const strength = 0.2 + 0.8 * Math.min(1, (2 * Math.abs(node.figure.value)) / node.figure.weight);
    return change === "noise" ? tint(0, 0, 0.2) : tint(change === "more" ? 4 : 214, 90, strength);
  }
  if (node.id < 0 || /^\[(lost|truncated|not sampled|invalid stack bounds)\]$/.test(node.name)) return tint(0, 0, 0.4);
  const hash = Math.imul(node.id + 1, 0x9e3779b1) >>> 16;
  return node.isInlined ? tint(165 + (hash % 25), 45, 0.45) : tint(12 + (hash % 38), 88, 0.55 + (hash % 7) / 20);
}

function paintFlame() {
  const frame = byId("flame");
  const canvas = /** @type {HTMLCanvasElement} */ (frame.querySelector("canvas"));
  const [width, height, top] = [frame.clientWidth, frame.clientHeight, frame.scrollTop];
  const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  const ink = getComputedStyle(frame).color;
  pen.strokeStyle = ink;
  let font = "";
  for (const { node, level, x, width: boxWidth } of flame.boxes) {
    const y = level * ROW - top + 1;
    if (y < -ROW || y > height) continue;
    pen.globalAlpha = level < current.zoomed.level ? 0.55 : 1;
    pen.fillStyle = node ? colourOf(node) : "#8883";
    pen.fillRect(x, y, Math.max(boxWidth - 1, 1), ROW - 1);
    if (node && node === flame.cursor) pen.strokeRect(x + 0.5, y + 0.5, boxWidth - 2, ROW - 2);
    if (boxWidth < 28) continue;
    const wanted = `${node?.isInlined || !node ? "italic " : ""}12px system-ui, sans-serif`;
    if (font !== wanted) pen.font = font = wanted;
    const whole = node ? node.shortName + (node.isInlined ? " (inlined)" : "") : "frames too small to draw";
    // Close to the mean width of a letter; fillText squeezes the rest. Measuring each is slow.
    const fitting = Math.floor((boxWidth - 6) / 6.4);
    pen.fillStyle = ink;
    pen.fillText(fitting >= whole.length ? whole : `${whole.slice(0, Math.max(fitting - 2, 1))}…`, x + 3, y + 13, boxWidth - 6);
  }
}

function drawFlame() {
  const frame = byId("flame");
  flame.boxes = layOutFlame(frame.clientWidth);
  const rows = flame.boxes.reduce((most, box) => Math.max(most, box.level + 1), 0);
  byId("tall").style.height = `${Math.max(rows * ROW + 2, frame.clientHeight)}px`;
  if (!flame.cursor || !flame.boxes.some((box) => box.node === flame.cursor)) flame.cursor = current.zoomed;
  paintFlame();
  describeNode(flame.cursor);
}

/** @param {TreeNode | null} node */
function describeNode(node) {
  if (!node) return;
  const { figure } = node;
  const range = formatInterval(figure);
  const context = column().old
    ? `from ${formatValue(figure.old)} to ${formatValue(figure.old + figure.value)}`
    : formatShare(figure.value, current.root.figure.weight);
  byId("detail").replaceChildren(
    figureIn("b", figure.value),
    ` (${context}${range && range !== "exact" ? `; 95% interval ${range}` : ""}) `,
    make("span", { id: "pointed" }, node.name),
    node.isInlined ? " (inlined)" : "",
  );
}

/** @param {MouseEvent} event */
function nodeAt(event) {
  const level = Math.floor((event.offsetY + byId("flame").scrollTop) / ROW);
  const x = event.offsetX;
  return flame.boxes.find((box) => box.level === level && x >= box.x && x < box.x + box.width)?.node ?? null;
}

/** @param {TreeNode | null} node */
function zoomTo(node) {
  if (!node) return;
  flame.cursor = node;
  change({ zoom: node.path, select: node.id });
}

/** @param {KeyboardEvent} event */
function moveCursor(event) {
  const cursor = flame.cursor ?? current.zoomed;
  const row = flame.boxes.filter((box) => box.node && box.level === cursor.level).sort((a, b) => a.x - b.x);
  const place = row.findIndex((box) => box.node === cursor);
  /** @type {Record<string, TreeNode | null | undefined>} */
  const moves = {
    ArrowUp: cursor.parent,
    ArrowDown: cursor.children[0],
    ArrowLeft: row[place - 1]?.node,
    ArrowRight: row[place + 1]?.node,
  };
  if (event.key === "Enter") zoomTo(cursor);
  const target = moves[event.key];
  if (event.key in moves) event.preventDefault();
  if (!target) return;
  const frame = byId("flame");
  frame.scrollTop = Math.min(Math.max(frame.scrollTop, (target.level + 2) * ROW - frame.clientHeight), target.level * ROW);
  flame.cursor = target;
  if (flame.boxes.some((box) => box.node === target)) change({ select: target.id }, false);
  else zoomTo(target);
}

function listenToFlame() {
  const frame = byId("flame");
  const canvas = /** @type {HTMLCanvasElement} */ (frame.querySelector("canvas"));
  canvas.addEventListener("mousemove", (event) => describeNode(nodeAt(event) ?? flame.cursor));
  canvas.addEventListener("click", (event) => zoomTo(nodeAt(event)));
  frame.addEventListener("keydown", moveCursor);
  frame.addEventListener("scroll", paintFlame);
  addEventListener("resize", () => frame.hidden || drawFlame());
}
