// The sizes of blocks, and the heap's size over time.

function sizesView() {
  const mostSizes = 60;
  const { labels, labelStart, labelIds } = profile;
  const of = column();
  /** @type {Figure[]} */
  const figures = [];
  const untagged = new Figure();
  for (const sample of current.zoomed.samples) {
    const id = labelIds.subarray(labelStart[sample], labelStart[sample + 1]).find((each) => labels[each].key === "bytes");
    (id === undefined ? untagged : (figures[id] ??= new Figure())).add(of, sample);
  }
  const all = figures.flatMap((figure, id) => [{ figure, id }]).sort((a, b) => b.figure.weight - a.figure.weight);
  const largest = all.reduce((most, row) => Math.max(most, ...(interval(row.figure) ?? [row.figure.value]).map(Math.abs)), 0);
  const rows = all.slice(0, mostSizes).sort((a, b) => labels[a.id].number - labels[b.id].number).map(({ figure, id }) => {
    const only = () => change({ filter: withLabel("bytes", id), view: "flame" });
    const size = make("button", { click: only, title: "Show only this size" }, `${labels[id].number.toLocaleString("en")} B`);
    return make("tr", {}, make("td", {}, size), barCell(figure, largest), ...figureCells(figure, all.length), make("td.name", {}));
  });
  const rest = all.slice(mostSizes).reduce((sum, row) => sum + row.figure.value, 0);
  return [
    table("table.wide", ["size asked for", "", ...figureHeads(of.type), ""], rows),
    make("p.dim", {},
      all.length > mostSizes ? `${all.length - mostSizes} other sizes come to ${formatFigure(rest)}. ` : "",
      untagged.weight ? `${formatFigure(untagged.value)} has no recorded size.` : ""),
  ];
}

function timelineView() {
  const [width, height, left, bottom] = [900, 300, 70, 24];
  const points = profile.timeline;
  const longest = points[points.length - 1][0] || 1;
  const step = 2 ** Math.ceil(Math.log2(points.reduce((most, [, bytes]) => Math.max(most, bytes), 4) / 4));
  /** @param {number} seconds */
  const x = (seconds) => left + ((width - left - 30) * seconds) / longest;
  /** @param {number} bytes */
  const y = (bytes) => height - bottom - ((height - bottom - 12) * bytes) / (4 * step);
  const chart = make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Bytes in use at each dump" });
  for (let i = 0; i <= 4; i++) {
    chart.append(
      make("line", { x1: left, x2: x(longest), y1: y(i * step), y2: y(i * step) }),
      make("text", { x: left - 8, y: y(i * step) + 4, "text-anchor": "end" }, formatValue(i * step, "bytes")),
      make("text", { x: x((i * longest) / 4), y: height - 6, "text-anchor": "middle" }, formatValue(i * longest * 0.25e9, "nanoseconds")),
    );
  }
  chart.append(make("polyline", { points: points.map(([seconds, bytes]) => `${x(seconds)},${y(bytes)}`).join(" ") }));
  for (const [seconds, bytes] of points) chart.append(make("circle", { cx: x(seconds), cy: y(bytes), r: 3 }));
  const rows = points.map(([seconds, bytes], i) =>
    make("tr", {}, make("td", {}, String(i + 1)), make("td", {}, `${seconds.toFixed(2)} s`),
      make("td", { "data-value": bytes }, formatValue(bytes, "bytes")), make("td.name", {})),
  );
  return [
    make("h2", {}, "Bytes in use at each dump, before any filter. The other views show the last dump."),
    chart,
    table("table", ["dump", "time", "in use", ""], rows),
  ];
}
