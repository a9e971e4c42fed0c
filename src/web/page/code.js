// The selected function's source and machine code, each line with its heat.

/** @param {{flat: Figure, cum: Figure} | undefined} sum @param {number} hottest @param {string} place @param {string} text */
function codeRow(sum, hottest, place, text) {
  const heat = sum ? Math.round(8 + (47 * sum.cum.weight) / hottest) : 0;
  return make(
    "tr",
{ style: `background:rgb(var(--heat) / ${heat}%)`, "data-is-hottest": sum?.cum.weight === hottest },
    sum?.flat.weight ? figureIn("td", sum.flat.value) : make("td", {}),
    sum ? figureIn("td", sum.cum.value) : make("td", {}),
    make("td.dim", {}, sum?.flat.weight ? formatInterval(sum.flat) : ""),
    make("td.dim", {}, place),
    make("td.name", {}, text),
  );
}

/** @param {string} place @param {Node[]} rows */
function codeTable(place, rows) {
  return table("table.code", ["flat", "cum", column().variance ? "flat's 95% interval" : "", place, ""], rows);
}

/** @param {{cum: Figure}[]} sums */
function hottestOf(sums) {
  return sums.reduce((most, sum) => Math.max(most, sum.cum.weight), 1);
}

/** @param {number} id @param {number} fileNumber */
function sourceOf(id, fileNumber) {
  const margin = 5;
  const { frameFunction, frameFile, frameLine } = profile;
  const file = profile.files[fileNumber - 1];
  const lineOf = Array.from(frameLine, (line, frame) => (frameFunction[frame] === id && frameFile[frame] === fileNumber ? line : -1));
  const sums = sumByGroup(current.zoomed.samples, lineOf);
  const sampled = Object.keys(sums).map(Number);
  if (!sampled.length) return [];
  const [from, to] = [(sampled.find(Boolean) ?? 0) - margin, sampled[sampled.length - 1] + margin];
  const near = Object.keys(file.lines).map(Number).filter((line) => line >= from && line <= to);
  const hottest = hottestOf(sums);
  const rows = [...new Set([...sampled, ...near])].sort((a, b) => a - b).flatMap((line, i, lines) => [
    ...(i && line > lines[i - 1] + 1 && near.length ? [codeRow(undefined, 1, "⋮", "")] : []),
    codeRow(sums[line], hottest, line ? String(line) : "none", file.lines[line] ?? ""),
  ]);
  return [make("h2", {}, file.path), make("p.dim", {}, file.why), codeTable("line", rows)];
}

/** The distinct numbers, other than 0, that a function's frames have. @param {number} id @param {Uint32Array} byFrame */
function numbersOf(id, byFrame) {
  return [...new Set(byFrame.filter((number, frame) => number && profile.frameFunction[frame] === id))];
}

function sourceView() {
  const id = selection();
  const parts = numbersOf(id, profile.frameFile).flatMap((file) => sourceOf(id, file));
  const lacking = message("The profile has no lines for it here. Build with -g, or give its debug file with --debug-dir.");
return [heading(id), ...(parts.length ? parts : [lacking])];
}

function assemblyView() {
  const { frameInstruction, frameFile, frameLine } = profile;
  const id = selection();
  const sampled = numbersOf(id, frameInstruction);
  const routines = profile.routines.filter(({ first, code }) => sampled.some((at) => at > first && at <= first + code.length));
  const sums = sumByGroup(current.zoomed.samples, Array.from(frameInstruction, (number) => number - 1));
  /** @type {string[]} */
  const positions = [];
  frameInstruction.forEach((number, frame) => {
    if (number && frameFile[frame])
      positions[number - 1] ??= `  ; ${profile.files[frameFile[frame] - 1].path.split("/").pop()}:${frameLine[frame]}`;
  });
  const parts = routines.flatMap(({ owner, first, code }) => {
    const hottest = hottestOf(sums.slice(first, first + code.length));
    const rows = code.map(([address, text], i) => codeRow(sums[first + i], hottest, address, text.padEnd(42) + (positions[first + i] ?? "")));
    return [heading(id, owner === id ? "" : `, inlined in ${profile.shortNames[owner]}`), codeTable("address", rows)];
  });
  const why = "The page holds the machine code of the 100 hottest functions whose binaries were found. `trueprof disasm` shows any.";
  return parts.length ? parts : [heading(id), message(why)];
}
