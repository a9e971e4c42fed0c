// Sums samples into figures, and says how far sampling may have moved them.

/** The sums over some samples. */
class Figure {
  value = 0;
  old = 0;
  weight = 0; // what its width follows: in a diff, both sides
  uncertain = 0;
  variance = 0;
  lastSample = -1;

  /** Counts a sample once, however often in a row it is added. @param {Column} of @param {number} sample */
  add(of, sample) {
    if (sample === this.lastSample) return;
    this.lastSample = sample;
    const value = of.values[sample];
    const old = of.old ? of.old[sample] : 0;
    this.value += value;
    this.old += old;
    this.weight += Math.abs(old) + Math.abs(old + value);
    if (of.variance) this.variance += of.variance[sample];
    if (of.uncertain) this.uncertain += of.uncertain[sample];
  }
}

/** @param {Iterable<number>} samples */
function sumSamples(samples) {
  const figure = new Figure();
  const of = column();
  for (const sample of samples) figure.add(of, sample);
  return figure;
}

/**
 * Flat and cum figures for groups of frames.
 * @param {Uint32Array} samples @param {ArrayLike<number>} groupOf by frame; negative for none
 * @returns {{flat: Figure, cum: Figure}[]} with holes
 */
function sumByGroup(samples, groupOf) {
  const { start, depth, stacks } = profile;
  const of = column();
  /** @type {{flat: Figure, cum: Figure}[]} */
  const sums = [];
  for (const sample of samples) {
    for (let at = start[sample], end = at + depth[sample]; at < end; at++) {
      const group = groupOf[stacks[at]];
      if (group < 0) continue;
      const sum = (sums[group] ??= { flat: new Figure(), cum: new Figure() });
      if (at === start[sample]) sum.flat.add(of, sample);
      sum.cum.add(of, sample);
    }
  }
  return sums;
}

/** The samples with a function that is marked. @param {Uint32Array} samples @param {boolean[]} marks */
function samplesWith(samples, marks) {
  const { start, depth, stacks, frameFunction } = profile;
  return samples.filter((sample) => {
    for (let at = start[sample], end = at + depth[sample]; at < end; at++)
      if (marks[frameFunction[stacks[at]]]) return true;
    return false;
  });
}

/** The samples that have a value, and every one of these labels. @param {number[]} labels */
function samplesLabelled(labels) {
  const { labelStart, labelIds } = profile;
  const { values, old } = column();
  return profile.start.map((_, sample) => sample).filter((sample) => {
    if (!values[sample] && !old?.[sample]) return false;
    return labels.every((id) => labelIds.subarray(labelStart[sample], labelStart[sample + 1]).includes(id));
  });
}

// What follows is src/profile/noise.c again, since filters change the sums. A test holds them equal.

const Z_95 = 1.959964;

/** @param {number} shape @param {number} z */
function gammaQuantile(shape, z) {
  const root = shape > 0 ? 1 - 1 / (9 * shape) + z / (3 * Math.sqrt(shape)) : 0;
  return root > 0 ? shape * root ** 3 : 0;
}

/** How far below and above. @param {number} uncertain @param {number} variance */
function reach(uncertain, variance, narrowing = 1) {
  const size = uncertain > 0 && variance > 0 ? variance / uncertain : column().eventSize;
  const events = size > 0 ? Math.max(uncertain, 0) / size : 0;
  const easing = (0.5 * events) / (events + 8);
  return [
    events > 0 ? size * events * (1 - (gammaQuantile(events + easing, -Z_95) / events) ** narrowing) : 0,
    size * (gammaQuantile(events + 1 - easing, Z_95) - events) * narrowing,
  ];
}

/** The 95% interval, or null if it is unknown. @param {Figure} figure @returns {[number, number] | null} */
function interval({ value, uncertain, variance }) {
  const of = column();
  if (!of.variance) return null;
  const [whole, wholeVariance] = of.whole;
  let [below, above] = [0, 0];
  if (of.old) {
    below = above = Z_95 * Math.sqrt(variance + (variance > 0 ? of.eventSize ** 2 / 2 : 0));
  } else if (whole > 0) {
    const rest = Math.max(whole - uncertain, 0);
    const narrowing = Math.sqrt(1 - Math.min(uncertain, rest) / whole);
    if (uncertain <= rest) [below, above] = reach(uncertain, variance, narrowing);
    else [above, below] = reach(rest > whole * 1e-12 ? rest : 0, wholeVariance - variance, narrowing);
    [below, above] = [Math.min(below, uncertain), Math.min(above, rest)];
  } else if (value === 0) {
    [below, above] = reach(uncertain, variance);
  } else if (uncertain >= 0.5) {
    [below, above] = reach(uncertain, variance);
    const block = (variance / uncertain) * (1 - uncertain / value);
    below = Math.min(below + block * Math.exp(-(uncertain ** 2) / variance / 10), uncertain);
  }
  return [Math.floor(value - below), Math.ceil(value + above)];
}

/** What a change is, as one of so many. @param {Figure} figure @param {number} comparisons */
function verdict({ value, variance }, comparisons) {
  const step = Math.min(Math.ceil(Math.log2(Math.max(comparisons, 1))), profile.thresholds.length - 1);
  if (Math.abs(value) <= profile.thresholds[step] * Math.sqrt(variance) + 0.5) return "noise";
  return value > 0 ? "more" : "less";
}

/** @param {Figure} figure */
function formatInterval(figure) {
  const range = interval(figure);
  if (!range) return "";
  return range[0] === range[1] ? "exact" : `${formatFigure(range[0])} to ${formatFigure(range[1])}`;
}
