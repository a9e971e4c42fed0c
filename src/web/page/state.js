// What is being looked at. It lives in the URL's fragment, so a link or the back button restores it.

const FIRST_STATE = {
  view: "flame",
  type: "",
  search: "",
  invert: false,
  sort: "flat",
  theme: "",
  select: -1,
  /** @type {number[]} functions, from the root */
  zoom: [],
  /** @type {number[]} labels */
  filter: [],
};

let state = FIRST_STATE;

/** @type {{key: string, root: TreeNode, zoomed: TreeNode, matches: boolean[] | null}} what follows from it */
let current;

function column() {
  return profile.columns.find((each) => each.type === state.type) ?? profile.columns[profile.firstColumn];
}

function readState() {
  const said = new URLSearchParams(location.hash.slice(1));
  /** @param {string} key @param {number} limit */
  const numbers = (key, limit) => (said.get(key)?.match(/\d+/g) ?? []).map(Number).filter((id) => id < limit);
  state = {
    view: said.get("view") ?? FIRST_STATE.view,
    type: said.get("type") ?? "",
    search: said.get("search") ?? "",
    invert: said.has("invert"),
    sort: said.get("sort") ?? FIRST_STATE.sort,
    theme: said.get("theme") ?? "",
    select: numbers("select", profile.names.length)[0] ?? -1,
    zoom: numbers("zoom", profile.names.length),
    filter: numbers("filter", profile.labels.length),
  };
}

/** @param {Partial<typeof state>} changes @param {boolean} isStep whether the back button undoes it */
function change(changes, isStep = true) {
  state = { ...state, ...changes };
  const first = new Map(Object.entries(FIRST_STATE));
  const said = Object.entries(state)
    .filter(([key, value]) => String(value) !== String(first.get(key)))
    .map(([key, value]) => [key, Array.isArray(value) ? value.join(".") : String(value)]);
  history[isStep ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(said)}`);
  render();
}

/** The filter, with this label for that key; none if it is negative. @param {string} key @param {number} id */
function withLabel(key, id) {
  return [...state.filter.filter((other) => profile.labels[other].key !== key), ...(id < 0 ? [] : [id])];
}

/** Returns what is wrong with the search, if anything. */
function updateCurrent() {
  const key = JSON.stringify([column().type, state.invert, state.filter]);
  const root = current?.key === key ? current.root : TreeNode.root(samplesLabelled(state.filter));
  current = { key, root, zoomed: root.follow(state.zoom), matches: null };
  try {
    const pattern = new RegExp(state.search);
    if (state.search) current.matches = profile.names.map((name) => pattern.test(name));
    return "";
  } catch {
    return "The search is not a valid regular expression.";
  }
}
