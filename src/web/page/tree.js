// The call tree. A node's children are found only when it is first drawn wide enough to show them.

class TreeNode {
  figure = new Figure();
  samples = new Uint32Array(0);
  count = 0;
  inlined = 0; // in how many of its samples
  /** @type {TreeNode[] | null} */
  known = null;

  /** @param {TreeNode | null} parent @param {number} id of the function; -1 at the root */
  constructor(parent, id) {
    this.parent = parent;
    this.id = id;
    /** @type {number} */
    this.level = parent ? parent.level + 1 : 0;
  }

  /** @param {Uint32Array} samples */
  static root(samples) {
    const root = new TreeNode(null, -1);
    root.samples = samples;
    root.figure = sumSamples(samples);
    return root;
  }

  get name() {
    return this.id < 0 ? "all" : profile.names[this.id];
  }

  get shortName() {
    return profile.shortNames[this.id] ?? this.name;
  }

  get isInlined() {
    return this.count > 0 && this.inlined === this.count;
  }

  /** @returns {number[]} */
  get path() {
    const ids = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent) ids.push(node.id);
    return ids.reverse();
  }

  /** @returns {TreeNode[]} the widest first */
  get children() {
    if (this.known) return this.known;
    const { start, depth, stacks, frameFunction, frameIsInlined } = profile;
    const { level, samples } = this;
    const [of, isInverted] = [column(), state.invert];
    /** @type {Map<number, TreeNode>} */
    const byFunction = new Map();
    /** @type {(TreeNode | undefined)[]} */
    const owners = new Array(samples.length);
    for (let i = 0; i < samples.length; i++) {
      const sample = samples[i];
      if (level >= depth[sample]) continue;
      const frame = stacks[start[sample] + (isInverted ? level : depth[sample] - 1 - level)];
      const id = frameFunction[frame];
      let child = byFunction.get(id);
      if (!child) byFunction.set(id, (child = new TreeNode(this, id)));
      child.figure.add(of, sample);
      child.count++;
      child.inlined += frameIsInlined[frame];
      owners[i] = child;
    }
    const children = [...byFunction.values()];
    const pool = new Uint32Array(samples.length);
    let used = 0;
    for (const child of children) {
      child.samples = pool.subarray(used, (used += child.count));
      child.count = 0;
    }
    owners.forEach((child, i) => child && (child.samples[child.count++] = samples[i]));
    return (this.known = children.sort((a, b) => b.figure.weight - a.figure.weight || a.id - b.id));
  }

  /** The node at the end of a path, or as far as it leads. @param {number[]} path */
  follow(path) {
    let node = /** @type {TreeNode} */ (this);
    for (const id of path) {
      const child = node.children.find((each) => each.id === id);
      if (!child) break;
      node = child;
    }
    return node;
  }
}
