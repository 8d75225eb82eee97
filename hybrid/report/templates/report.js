const byId = (id) => document.getElementById(id);
const touch = matchMedia("(pointer: coarse)").matches;

function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).text();
}

function draw(id, figure) {
  const page = getComputedStyle(document.body);
  const color = (name) => page.getPropertyValue(name).trim();
  const layout = {
    ...structuredClone(figure.layout), // Plotly writes its ranges into what it is given
    font: { family: page.fontFamily, size: 12, color: color("--faint") },
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    hoverlabel: { bgcolor: color("--card"), font: { color: color("--ink") } },
    dragmode: touch ? false : "zoom", // a finger must still scroll the page
  };
  return Plotly.react(id, figure.data, layout, { responsive: true, displayModeBar: false });
}

// The series arrive as changes in days since 1970 and in steps of log price: see prices.py.
function totals(changes) {
  let total = 0;
  return changes.map((change) => (total += change));
}

function drawPrices(figure, series) {
  const days = totals(series.days);
  const close = totals(series.close);
  const first = days.at(-1) - Number(byId("span").value);
  const points = (when, steps, wanted = () => true) => {
    const rows = [...when.keys()].filter((row) => when[row] >= first && wanted(row));
    return {
      x: rows.map((row) => new Date(when[row] * 864e5).toISOString().slice(0, 10)),
      y: rows.map((row) => Math.exp(steps[row] / 1e4)),
    };
  };
  const band = (offsets) => points(days, offsets.map((offset, row) => close[row] + offset));
  const fills = (side) =>
    points(totals(series.fillDays), totals(series.fillPrices), (row) => series.bought[row] === side);
  const traces = [band(series.low), band(series.high), points(days, close), fills(1), fills(0)];
  byId("thinned").hidden = !series.thinned;
  const data = figure.data.map((style, index) => ({ ...style, ...traces[index] }));
  return draw("price", { data, layout: figure.layout });
}

const [library, content] = await Promise.all([unpack("plotly-js"), unpack("content")]);
document.head.append(Object.assign(document.createElement("script"), { textContent: library }));
const { figures, symbols } = JSON.parse(content);
const { price, ...others } = figures;
byId("undrawn").remove();
for (const [id, figure] of Object.entries(others)) {
  await draw(id, figure);
}
if (price) {
  const redraw = () => drawPrices(price, symbols[byId("symbol").selectedIndex]);
  byId("symbol").onchange = byId("span").onchange = redraw;
  await redraw();
}
document.body.dataset.drawn = "all";
