// The controls around the views, and the start.

/** @type {{id: string, title: string, draw?: () => Node[], applies?: () => boolean}[]} */
const VIEWS = [
  { id: "flame", title: "Flame graph" },
  { id: "top", title: "Top", draw: topView },
  { id: "callers", title: "Callers", draw: callersView },
  { id: "source", title: "Source", draw: sourceView },
  { id: "assembly", title: "Assembly", draw: assemblyView },
  { id: "sizes", title: "Sizes", draw: sizesView, applies: () => profile.labels.some(({ key }) => key === "bytes") },
  { id: "timeline", title: "Timeline", draw: timelineView, applies: () => profile.timeline.length > 1 },
  { id: "about", title: "About", draw: aboutView },
];

const KEYS = "Keys: 1–8 views · / search · i invert · t theme · arrows move in the graph · Enter zooms · Esc resets";

function views() {
  return VIEWS.filter((view) => view.applies?.() ?? true);
}

/** @param {string} id */
function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

function aboutView() {
  const findings = profile.findings.map(({ what, remedy, isLoss }) => `${isLoss ? "Warning" : "Note"}: ${what}; ${remedy}.`);
  return [...profile.header, ...findings, KEYS].map((line) => make("p", {}, line));
}

/** @param {string} fault */
function summarize(fault) {
  const { root, zoomed, matches } = current;
  const parts = [make("span", { id: "total" }, state.filter.length ? "Filtered: " : "Total: ", figureIn("b", root.figure.value))];
  if (column().old) parts.push(make("span", {}, `from ${formatValue(root.figure.old)}. Red grew, blue shrank, grey is within noise.`));
  if (zoomed !== root)
    parts.push(make("span", { id: "zoomed" }, `Zoomed to ${zoomed.shortName.slice(0, 60)}: `, figureIn("b", zoomed.figure.value), " ",
      make("button", { click: () => change({ zoom: [] }) }, "Reset")));
  if (matches) {
    const found = sumSamples(samplesWith(zoomed.samples, matches));
    parts.push(make("span", { id: "matched" }, "Matched: ", figureIn("b", found.value), ` ${formatShare(found.weight, zoomed.figure.weight)}`));
  }
  if (fault) parts.push(make("span.more", {}, fault));
  if (column().whyNoNoise) parts.push(make("span", {}, `Noise is unknown: ${column().whyNoNoise}.`));
  else if (root.samples.length === 1) parts.push(make("span", {}, "There is only one stack; a longer run, or more samples, may show more."));
  byId("summary").replaceChildren(...parts);
}

function whyEmpty() {
  if (!profile.start.length) return "This profile has no samples. The program may have ended too soon; record for longer, or sample more often.";
  if (state.filter.length) return `No sample with these labels has any ${column().type}.`;
  return `Every sample's ${column().type} is zero. Another type may have more to show.`;
}

function render() {
  const isDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  const view = views().find(({ id }) => id === state.view) ?? VIEWS[0];
  summarize(updateCurrent());
  for (const tab of byId("tabs").children) tab.setAttribute("aria-current", String(tab.id === `tab-${view.id}`));
  control("type").value = column().type;
  control("invert").checked = state.invert;
  control("search").value = state.search;
  for (const menu of byId("filters").querySelectorAll("select")) {
    const id = state.filter.find((each) => profile.labels[each].key === menu.name) ?? -1;
    if (![...menu.options].some((option) => option.value === String(id))) menu.add(new Option(profile.labels[id].text, String(id)));
    menu.value = String(id);
  }
  const isEmpty = !current.root.samples.length && !["about", "timeline"].includes(view.id);
  byId("flame").hidden = isEmpty || !!view.draw;
  byId("panel").hidden = !byId("flame").hidden;
  byId("panel").replaceChildren(...(isEmpty ? [message(whyEmpty())] : (view.draw?.() ?? [])));
  byId("panel").querySelector("[data-is-hottest=true]")?.scrollIntoView({ block: "center" });
  if (byId("flame").hidden) byId("detail").replaceChildren(make("span.dim", {}, KEYS));
  else drawFlame();
  document.body.dataset.view = view.id;
}

function addFilters() {
  const mostChoices = 200;
  /** @type {Map<string, number[]>} */
  const idsByKey = new Map();
  profile.labels.forEach(({ key }, id) => idsByKey.get(key)?.push(id) ?? idsByKey.set(key, [id]));
  for (const [key, ids] of idsByKey) {
    const menu = document.createElement("select");
    menu.name = key;
    menu.add(new Option("all", "-1"));
    const { labels } = profile;
    // A size is picked in its own view, since there may be a million.
    const choices = key === "bytes" && ids.length > mostChoices ? [] : ids;
    choices.sort((a, b) => labels[a].number - labels[b].number || labels[a].text.localeCompare(labels[b].text));
    for (const id of choices.slice(0, 50 * mostChoices)) menu.add(new Option(labels[id].text, String(id)));
    menu.addEventListener("change", () => change({ filter: withLabel(key, Number(menu.value)) }));
    byId("filters").append(make("label", {}, `${key} `, menu));
  }
}

function toggleTheme() {
  change({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }, false);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target === byId("search") || event.target instanceof HTMLSelectElement;
  if (isTyping && event.key === "Enter") byId("flame").focus();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = views()[Number(event.key) - 1];
  if (view) change({ view: view.id });
  else if (event.key === "/") byId("search").focus();
  else if (event.key === "i") change({ invert: !state.invert, zoom: [] });
  else if (event.key === "t") toggleTheme();
  else if (event.key === "Escape") change({ zoom: [] });
  else return;
  if (view?.id === "flame") byId("flame").focus();
  event.preventDefault();
}

async function startPage() {
  profile = await loadProfile();
  document.title = `${profile.title} · trueprof`;
  byId("title").textContent = profile.title;
  for (const { what, remedy } of profile.findings.filter(({ isLoss }) => isLoss))
    byId("health").append(make("div", {}, `⚠ Data is missing: ${what}`, make("span", {}, `; ${remedy}.`)));
  byId("health").hidden = !byId("health").children.length;
  for (const { id, title } of views()) byId("tabs").append(make("button", { id: `tab-${id}`, click: () => change({ view: id }) }, title));
  for (const { type } of profile.columns) byId("type").append(new Option(type, type));
  addFilters();
  byId("type").addEventListener("change", () => change({ type: control("type").value }));
  byId("invert").addEventListener("change", () => change({ invert: control("invert").checked, zoom: [] }));
  byId("search").addEventListener("input", () => change({ search: control("search").value }, false));
  byId("theme").addEventListener("click", toggleTheme);
  addEventListener("keydown", onKey);
  listenToFlame();
  const restore = () => {
    readState();
    render();
  };
  addEventListener("popstate", restore);
  restore();
  byId("flame").focus({ preventScroll: true });
}

startPage().catch((error) => {
  byId("flame").hidden = true;
  byId("panel").replaceChildren(message(`The profile could not be shown: ${error}`));
  throw error;
});
