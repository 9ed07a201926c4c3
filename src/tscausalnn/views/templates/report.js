const $ = (selector) => document.querySelector(selector);
const PAGE = 100;
const links = data.links, byRow = new Map(links.map((link) => [link.row, link]));
const kept = links.filter((link) => link.kind !== "none");
const isSelf = (link) => link.cause === link.effect;
// `isOpen` is for a narrow screen, where the details cover part of the page.
const state = { link: null, variable: null, isOpen: false, sort: data.weighed ? "probability" : "strength", rising: false, limit: PAGE };

const size = (value) => (value === 0 || (value >= 0.01 && value < 1e5) ? value.toFixed(2) : value.toExponential(1));
const chance = (value) => (value < 1e-99 ? "<1e-99" : value < 0.001 ? value.toExponential(0) : value.toFixed(3));
// Rounded down, as the library prints it.
const share = (value) => (Math.floor(100 * value + 1e-9) / 100).toFixed(2);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const name = (variable) => data.names[variable];
const say = (...text) => element("p", { class: "faint" }, ...text);
const strongest = (some) => some.reduce((best, link) => (best && !(link.strength > best.strength) ? best : link), null);

function button(action, attributes, ...children) {
  const node = element("button", attributes, ...children);
  node.onclick = action;
  return node;
}

// Makes what is no button act as one. Every other key is left to the browser.
function activate(node, action) {
  node.setAttribute("tabindex", 0);
  node.addEventListener("click", action);
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  });
}

const COLUMNS = [
  { key: "cause", title: "Cause", text: name, isName: true },
  { key: "kind", title: "Kind", text: (kind) => data.arrows[kind] },
  { key: "effect", title: "Effect", text: name, isName: true },
  { key: "lag", title: "Lag", text: (lag, link) => (link.delay.startsWith(`${lag} step`) ? String(lag) : link.delay) },
  { key: "probability", title: "Probability", text: share },
  { key: "strength", title: "Strength", text: size },
  { key: "sign", title: "Sign", text: (sign) => sign.replace("-", "−") },
  { key: "p_value", title: "p-value", text: chance },
  { key: "q_value", title: "q-value", text: chance },
  { key: "stability", title: "Stability", text: size },
  { key: "varying", title: "Varies", text: (varies) => (varies ? "yes" : "") },
].filter(({ key }) => links.some((link) => link[key] !== undefined && link[key] !== false));
const TABLE_COLUMNS = COLUMNS.filter(({ key }) => key !== "p_value");
const cell = (column, link) => (link[column.key] === undefined ? "" : column.text(link[column.key], link));
const MEANINGS = {
  mutual: "Each drives the other within a step. One curve stands for both ways, so it is not the effect of either.",
  undirected: "Linked, but the data cannot tell which way.",
  confounded: "A hidden driver moves both, so there is no curve between them.",
  none: "Not in the graph: this candidate fell short of the evidence asked for.",
};

// Each bar's name, and whether a link fails it. One that lacks the figure, as a confounded pair may, does not.
function stricterBars() {
  if (data.weighed) return [0.6, 0.7, 0.8, data.sure, 0.95, 0.99].map((least) => [`Probability ≥ ${least}`, (link) => link.probability < least]);
  if (data.tested) {
    return [0.05, 0.01, 1e-3, 1e-4, 1e-6, 1e-10, 1e-20, 1e-50].map((q) => [`q ≤ ${q < 0.001 ? q.toExponential(0) : q}`, (link) => link.q_value > q]);
  }
  const strengths = kept.filter((link) => !isSelf(link)).map((link) => link.strength).sort((a, b) => a - b);
  return [1, 2, 3, 4, 5, 6, 7, 8, 9]
    .map((tenth) => strengths[Math.floor((tenth * strengths.length) / 10)] ?? 0)
    .map((least) => [`Strength ≥ ${size(least)} (this method makes no tests)`, (link) => link.strength < least]);
}

// The stops of the slider, loosest first. Each shows fewer links than the one before.
function evidenceLevels() {
  const found = { text: "As found", isFound: true, passes: (link) => link.kind !== "none" };
  const candidates = links.filter((link) => link.kind === "none");
  const looser = (data.weighed ? [0.1, 0.2, 0.35] : [0.5, 0.2, 0.1]).map((bound) => {
    const added = candidates.filter((link) => (data.weighed ? link.probability >= bound : link.q_value <= bound));
    const end = data.weighed
      ? `down to probability ${share(Math.min(...added.map((link) => link.probability)))}`
      : `up to q = ${chance(Math.max(...added.map((link) => link.q_value)))}`;
    const isCut = added.length === candidates.length && data.candidates > added.length;
    const some = isCut ? `the best ${added.length} of ${counted(data.candidates, "candidate")}` : counted(added.length, "candidate");
    return {
      text: `With ${some} (dashed), ${end}`,
      passes: (link) => found.passes(link) || added.includes(link),
    };
  });
  const stricter = stricterBars().map(([text, fails]) => ({ text, passes: (link) => found.passes(link) && !fails(link) }));
  const seen = new Set();
  const isNew = ({ passes }) => seen.size < seen.add(links.filter((link) => !isSelf(link) && passes(link)).length).size;
  isNew(found);
  return [...looser.reverse().filter(isNew).reverse(), found, ...stricter.filter(isNew)];
}
const levels = evidenceLevels();
const passes = (link) => levels[$("#level").value].passes(link);
const wanted = () => $("#search").value.trim().toLowerCase();
const isNamed = (variable) => name(variable).toLowerCase().includes(wanted());
const touches = (link) => state.variable === null || link.cause === state.variable || link.effect === state.variable;
const matches = (link) => touches(link) && (isNamed(link.cause) || isNamed(link.effect));
const isShown = (link) => passes(link) && matches(link) && (!isSelf(link) || $("#own").checked);

// The rule of the library's `expected_wrong`, for the links that the filters leave.
function expectedWrong(shown) {
  const weighed = shown.filter((link) => !isSelf(link) && link.kind !== "confounded" && link.probability !== undefined);
  const pairs = new Map(weighed.map((link) => [`${link.cause} ${link.effect} ${link.kind}`, link.probability]));
  const wrong = [...pairs.values()].reduce((sum, probability) => sum + 1 - probability, 0);
  return pairs.size ? `. Expected to be wrong: ${wrong < 0.1 ? "under 0.1" : `about ${wrong.toFixed(1)}`} of ${pairs.size}, with lags merged` : "";
}

// What is being shown, in words: for the bar, a printed page and a saved picture.
function scope() {
  const shown = links.filter(isShown), count = (kinds) => shown.filter((link) => !isSelf(link) && kinds.includes(link.kind)).length;
  const others = [[count(["confounded"]), "confounded pair"], [shown.filter(isSelf).length, "self link"]];
  const counts = [counted(count(["directed", "mutual", "undirected"]), "link"), ...others.filter(([some]) => some).map((pair) => counted(...pair))];
  const only = [state.variable !== null && `of ${name(state.variable)}`, wanted() && `with a name that holds “${wanted()}”`].filter(Boolean);
  return `${levels[$("#level").value].text}: ${counts.join(", ")}${only.length ? `, only those ${only.join(" and ")}` : ""}${expectedWrong(shown)}`;
}

const marks = [...document.querySelectorAll("#graph [data-rows]")].map((node) => ({
  node,
  links: node.dataset.rows.split(",").map((row) => byRow.get(Number(row))),
  label: node.querySelector("tspan"),
  fullText: node.textContent.trim(),
}));
const nodes = [...document.querySelectorAll("#graph .node")].map((node) => ({ node, variable: data.names.indexOf(node.dataset.name) }));

// The rule of the library's `net_sign`, for the lags that the evidence level leaves.
function netSign(some) {
  const { gain, gain_low, gain_high } = some[0] ?? {}, isSigned = some.some((link) => ["+", "-"].includes(link.sign));
  if (some.length > 1 && isSigned && (gain_low > 0 || gain_high < 0)) return gain > 0 ? "+" : "-";
  const total = (sign) => some.reduce((sum, link) => sum + (!sign || link.sign === sign ? link.strength : 0), 0);
  return ["+", "-"].find((sign) => some.some((link) => link.sign === sign) && total(sign) >= data.netShare * total()) ?? "mixed";
}

function drawGraph() {
  for (const { node, links, label, fullText } of marks) {
    const shown = links.filter(passes), isFaded = !links.some(matches);
    node.classList.toggle("off", !shown.length);
    node.classList.toggle("dim", isFaded);
    node.classList.toggle("chosen", links.includes(state.link));
    node.setAttribute("tabindex", isFaded || label ? -1 : 0);
    const varies = shown.some((link) => link.varying) ? data.variesMark : "";
    if (label) label.textContent = shown.length === links.length ? fullText : shown.map((link) => link.lag).join(", ") + varies;
    if (["none", "confounded"].includes(links[0].kind)) continue;
    for (const part of node.querySelectorAll("polyline, polygon, text")) {
      part.setAttribute(part.tagName === "polyline" ? "stroke" : "fill", data.colours[netSign(shown)]);
    }
  }
  const involved = new Set(links.filter(isShown).flatMap((link) => [link.cause, link.effect]));
  for (const { node, variable } of nodes) {
    const isAsked = state.variable === null ? isNamed(variable) : variable === state.variable;
    node.classList.toggle("dim", !isAsked && !involved.has(variable));
    node.setAttribute("aria-pressed", variable === state.variable);
  }
}

const collator = new Intl.Collator(undefined, { numeric: true });
function compare(a, b) {
  const [x, y] = [a[state.sort], b[state.sort]];
  if (x === undefined || y === undefined) return (x === undefined) - (y === undefined);
  const order = ["cause", "effect"].includes(state.sort) ? collator.compare(name(x), name(y)) : (x > y) - (x < y);
  return state.rising ? order : -order;
}

const tableLinks = () => links.filter(isShown).sort(compare);

function drawTable(limit = state.limit) {
  const shown = tableLinks();
  $("#table tbody").replaceChildren(
    ...shown.slice(0, limit).map((link) => {
      const cells = TABLE_COLUMNS.map((column) =>
        element("td", column.isName ? { class: "name" } : column.key === "kind" ? { title: link.kind } : {}, cell(column, link)),
      );
      const row = element("tr", { class: link.kind, "data-row": link.row }, ...cells);
      row.classList.toggle("chosen", link === state.link);
      activate(row, () => choose(link));
      return row;
    }),
  );
  document.querySelectorAll("#table th").forEach((heading, i) => {
    heading.setAttribute("aria-sort", TABLE_COLUMNS[i].key !== state.sort ? "none" : state.rising ? "ascending" : "descending");
  });
  const part = shown.length > limit ? `${limit} of ` : "";
  const hidden = $("#own").checked ? 0 : links.filter((link) => isSelf(link) && passes(link) && matches(link)).length;
  $("#count").textContent = `${part}${counted(shown.length, "row")}${hidden ? `, without ${counted(hidden, "self link")}` : ""}.`;
  $("#more").hidden = !part;
}

function curves({ response, overTime, lag, delay, varying }) {
  const [mean, low, high, ...spread] = unpack(response.y), [cause, effect] = response.variables;
  const layers = [["band", low, high], ...spread.map((line) => ["spread", line]), ["line", mean]];
  const title = `Change in ${data.quantities[effect]}`;
  const parts = [
    element("h3", {}, title),
    chart({ title, x: unpack(response.x)[0], layers, height: 220 }),
    element("p", { class: "across" }, `${data.quantities[cause]}, ${lag ? `${delay} earlier` : "same step"}`),
    say(`Shaded: ${Math.round(100 * data.level)}% confidence.`, spread.length ? " Dashed: 10th and 90th percentile over time and other causes." : ""),
  ];
  if (!overTime) return varying ? [...parts, element("p", {}, "This curve's shape varies over time, but hardly its size.")] : parts;
  const [line, ...band] = unpack(overTime.y), { x, ticks, axis = data.clock } = overTime;
  const heading = `Size ${ticks ? "over its cycle" : "over time"}, in standard deviations of ${name(effect)}`;
  return [
    ...parts,
    element("h3", {}, heading),
    chart({ title: heading, x, ticks, layers: [["band", ...band], ["line", line]], height: 150, overRows: !ticks }),
    element("p", { class: "across" }, axis),
    say("How far the cause typically moves the effect. Strength is on another scale: it says how clearly that stands out from the noise."),
  ];
}

// Set apart, or two names that read right to left would swap sides of the arrow.
const nameButton = (variable) => button(() => focusOn(variable), { class: "plain" }, element("bdi", {}, name(variable)));

function linkDetail(link) {
  const siblings = links.filter((other) => other.cause === link.cause && other.effect === link.effect && isShown(other));
  const buttons = siblings.sort((a, b) => a.lag - b.lag).map((other) => button(() => choose(other), { "aria-pressed": other === link }, `lag ${other.lag}`));
  const facts = COLUMNS.slice(3).filter((column) => cell(column, link));
  const noCurve = data.fitted ? "This page has curves for the strongest links only; plot_response draws any." : "This method fits no curves.";
  return [
    element("h2", {}, nameButton(link.cause), ` ${data.arrows[link.kind]} `, nameButton(link.effect)),
    ...(buttons.length > 1 ? buttons : []),
    ...(link.kind in MEANINGS ? [element("p", {}, MEANINGS[link.kind])] : []),
    element("dl", {}, ...facts.map((column) => element("div", {}, element("dt", explained(column), column.title), element("dd", {}, cell(column, link))))),
    ...(link.response ? curves(link) : ["none", "confounded"].includes(link.kind) ? [] : [say(noCurve)]),
    element("p", { class: "faint screen" }, "Choose a link in the graph or the table to see it here, or a variable to see its drivers."),
  ];
}

function variableDetail(variable) {
  const own = kept.filter((link) => passes(link) && touches(link)).sort((a, b) => b.strength - a.strength);
  const between = own.filter((link) => !isSelf(link));
  const entry = (link) => {
    const other = element("bdi", {}, name(link.cause === variable ? link.effect : link.cause));
    const facts = COLUMNS.filter(({ key }) => ["lag", "probability", "strength", "sign"].includes(key)).map((column) => `${column.title.toLowerCase()} ${cell(column, link)}`);
    return element("li", {}, button(() => reveal(link), { class: "plain" }, other), ": ", element("span", { class: "faint" }, facts.join(", ")));
  };
  const lists = [
    ["Driven by", between.filter((link) => link.kind === "directed" && link.effect === variable)],
    ["Drives", between.filter((link) => link.kind === "directed" && link.cause === variable)],
    ["Drives and is driven by, within a step", between.filter((link) => link.kind === "mutual")],
    ["Linked, direction unknown", between.filter((link) => link.kind === "undirected")],
    ["Shares a hidden driver with", between.filter((link) => link.kind === "confounded")],
    ["Own past", own.filter(isSelf)],
  ];
  return [
    element("h2", {}, name(variable)),
    ...(lists[0][1].length || lists[2][1].length ? [] : [say(data.targets.includes(variable) ? "No driver is shown at this level of evidence." : "Its drivers were not sought.")]),
    ...lists.filter(([, some]) => some.length).flatMap(([title, some]) => [element("h3", {}, title), element("ul", {}, ...some.map(entry))]),
    button(() => focusOn(null), {}, "Show all variables"),
  ];
}

function noDetail() {
  const isEmpty = kept.every(isSelf);
  return [
    element("h2", {}, isEmpty ? "No link was found between variables" : "No link is shown"),
    say(isEmpty ? "The notes say what was tried." : "Loosen the evidence level, or clear the filter."),
  ];
}

function drawChoice() {
  const hadFocus = $("#facts").contains(document.activeElement);
  $("#facts").replaceChildren(...(state.link ? linkDetail(state.link) : state.variable === null ? noDetail() : variableDetail(state.variable)));
  // The button that was pressed is gone, and the keyboard must not start again from the top of the page.
  if (hadFocus) $("#facts").focus({ preventScroll: true });
  document.body.classList.toggle("open", state.isOpen);
  for (const row of $("#table tbody").children) row.classList.toggle("chosen", Number(row.dataset.row) === state.link?.row);
  drawGraph();
}

function choose(link) {
  Object.assign(state, { link, isOpen: true });
  drawChoice();
  $("#detail").scrollTop = 0;
}

function update(change = {}) {
  Object.assign(state, change);
  if (!state.link || !isShown(state.link)) state.link = state.variable === null ? strongest(links.filter(isShown)) : null;
  $("#scope").textContent = scope();
  $("#reset").hidden = state.variable === null && !wanted() && levels[$("#level").value].isFound === true;
  drawTable();
  drawChoice();
}

function focusOn(variable) {
  $("#search").value = "";
  update({ variable, link: null, isOpen: variable !== null, limit: PAGE });
}

function reveal(link) {
  $("#own").checked ||= isSelf(link);
  $("#search").value = "";
  update({ link });
}

function reset() {
  $("#level").value = levels.findIndex((level) => level.isFound);
  focusOn(null);
}

// A column's entry in the page's glossary, as a tooltip.
function explained({ key }) {
  const entry = $(`#terms [data-column="${key}"]`);
  return entry ? { title: entry.textContent } : {};
}

const picture = $("#graph svg");
picture.setAttribute("role", "group");
picture.style.setProperty("--points", picture.viewBox.baseVal.width);
for (const { node, variable } of nodes) {
  node.setAttribute("role", "button");
  activate(node, () => focusOn(state.variable === variable ? null : variable));
}
for (const { node, links, label } of marks) {
  activate(node, () => choose(strongest(links.filter(passes))));
  if (label) continue;
  const [{ cause, effect, kind }] = links;
  node.setAttribute("role", "button");
  node.setAttribute("aria-label", `${name(cause)} ${kind === "directed" ? "to" : "and"} ${name(effect)}`);
  // A wider, unseen copy of a line is easier to hit.
  const reach = node.querySelector("polyline").cloneNode();
  reach.setAttribute("class", "reach");
  node.prepend(reach);
}
for (const column of TABLE_COLUMNS) {
  const risesFirst = !["probability", "strength", "stability", "varying"].includes(column.key);
  const sort = () => update({ sort: column.key, rising: state.sort === column.key ? !state.rising : risesFirst });
  $("#table thead tr").append(element("th", column.isName ? { class: "name" } : {}, button(sort, explained(column), column.title)));
}
Object.assign($("#level"), { max: levels.length - 1, disabled: levels.length < 2 });
$("#level").oninput = $("#own").onchange = () => update();
$("#search").oninput = () => update({ limit: PAGE });
$("#more").onclick = () => update({ limit: state.limit + 5 * PAGE });
$("#reset").onclick = reset;
$("#close").onclick = () => update({ isOpen: false });
$("#save-svg").onclick = () => download(svgFile(picture, scope()), "graph.svg");
$("#save-png").onclick = async () => download(await pngFile(picture, scope()), "graph.png");
$("#save-csv").onclick = () => download(csvFile(tableLinks()), "links.csv");
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target !== $("#search")) focusOn(null);
});
addEventListener("beforeprint", () => drawTable(Infinity));
addEventListener("afterprint", () => drawTable());
new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${$("#controls").offsetHeight}px`)).observe($("#controls"));
reset();
$("#graph .scroll").scrollLeft = (picture.clientWidth - $("#graph .scroll").clientWidth) / 2;
data.series.forEach((_, variable) => drawSeries($("#charts").appendChild(element("div")), variable));
