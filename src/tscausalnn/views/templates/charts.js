// Users' text reaches the page only as text nodes, through `element`.
const data = JSON.parse(document.getElementById("data").textContent);

function element(tag, attributes = {}, ...children) {
  const isDrawn = ["svg", "path", "text", "rect", "desc"].includes(tag);
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function unpack({ low, high, lines }) {
  return lines.map((line) => line.map((step) => (step < 0 ? NaN : low + ((high - low) * step) / data.steps)));
}

// [value, text] at round values.
function roundTicks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= 0.8 * rough) ?? 10);
  const size = Math.max(Math.abs(low), Math.abs(high));
  const digits = Math.min(Math.max(Math.floor(Math.log10(size)) - Math.floor(Math.log10(step)) + 1, 1), 15);
  const notation = size >= 1e15 || size < 1e-4 ? "scientific" : size >= 1e5 ? "compact" : "standard";
  const format = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: digits, useGrouping: false });
  const first = Math.ceil(low / step), length = Math.min(Math.floor(high / step) - first + 1, 12);
  return Array.from({ length }, (_, i) => (first + i) * step || 0).map((value) => [value, value ? format.format(value).replace("-", "−") : "0"]);
}

// Each layer is [class, values] for a line or [class, lower, upper] for an area. NaN breaks either.
function chart({ title, x, layers, height, ticks, overRows = false, withZero = true }) {
  const width = 380, right = width - 14, top = 8, bottom = height - 20;
  const values = layers.flatMap(([, ...lines]) => lines.flat()).filter(Number.isFinite).concat(withZero ? [0] : []);
  const least = Math.min(...values), most = Math.max(...values), pad = 0.04 * (most - least) || 1;
  const yTicks = roundTicks(least - pad, most + pad, Math.max(height / 42, 3.6));
  const left = Math.max(40, 10 + 6.5 * Math.max(...yTicks.map(([, text]) => text.length)));
  const [first, last] = overRows ? [0, data.rows - 1] : [x[0], x.at(-1)];
  const across = (value) => (left + ((right - left) * (value - first)) / (last - first || 1)).toFixed(1);
  const up = (value) => (bottom - ((bottom - top) * (value - least + pad)) / (most - least + 2 * pad)).toFixed(1);
  const svg = element("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  const path = (kind, d) => svg.append(element("path", { class: kind, d }));

  for (const [value, text] of yTicks) {
    path(value === 0 && withZero ? "axis" : "grid", `M${left},${up(value)}H${right}`);
    svg.append(element("text", { x: left - 6, y: up(value), dy: "0.35em", "text-anchor": "end" }, text));
  }
  let taken = -Infinity;
  for (const [value, text] of ticks ?? (overRows ? data.ticks : roundTicks(first, last, 5))) {
    const half = 3.3 * text.length, middle = Math.min(across(value), width - half);
    if (middle - half < taken) continue;
    taken = middle + half + 4;
    path("axis", `M${across(value)},${bottom}v4`);
    svg.append(element("text", { x: middle, y: bottom + 16, "text-anchor": "middle" }, text));
  }
  path("axis", `M${left},${bottom}H${right}`);
  if (overRows) for (const row of data.breaks) path("break", `M${across(row)},${top}V${bottom}`);
  for (const [kind, lower, upper] of layers) {
    const pieces = [[]];
    lower.forEach((value, i) => (Number.isFinite(value) ? pieces.at(-1).push(i) : pieces.push([])));
    const points = (line, piece) => piece.map((i) => `${across(x[i])},${up(line[i])}`);
    const outline = (piece) => [...points(lower, piece), ...(upper ? points(upper, piece).reverse() : [])].join("L");
    path(kind, pieces.filter((piece) => piece.length).map((piece) => `M${outline(piece)}${upper ? "Z" : ""}`).join(""));
  }
  return svg;
}

function drawSeries(box, variable) {
  const series = data.series[variable];
  const gaps = series.missing ? ` · ${series.missing.toLocaleString("en")} missing` : "";
  box.append(
    element("h3", {}, data.quantities[variable], element("span", { class: "faint" }, gaps)),
    chart({ title: data.quantities[variable], x: data.starts, layers: [["envelope", ...unpack(series)]], height: 105, overRows: true, withZero: false }),
  );
}
