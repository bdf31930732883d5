// Memory in use over time, stacked by line. An older capture has only its live and cached bytes.

// Ticks that are round in the unit they will be shown in.
function roundTicks(start, limit, units, count) {
  const [unit] = units.findLast(([size]) => 2 * size <= limit) ?? units[0];
  return d3.ticks(start / unit, limit / unit, count).map((tick) => ({
    value: tick * unit,
    text: tick ? `${tick} ${units.find(([size]) => size === unit)[1]}` : "0",
  }));
}

function withTicks(axis, ticks) {
  return axis.tickValues(ticks.map((tick) => tick.value)).tickFormat((_, i) => ticks[i].text);
}

const MARGIN = {left: 64, right: 24, top: 8, bottom: 24};
const CHART_HEIGHT = 240;
const SHORTEST_DRAG = 6;

// Bottom first. The steadiest lines lie lowest, so that what changes does not bend them.
function timelineBands({chart, timeline, lines}) {
  if (!chart) {
    return {stepNs: timeline.stepUs * 1000, bands: [
      {label: "live", bytes: timeline.live, colour: "var(--band-0)"},
      {label: "cached", bytes: timeline.idle, colour: "var(--idle)"}]};
  }
  const unrest = ({bytes}) => 1 - d3.mean(bytes) / d3.max(bytes);
  const bands = chart.bands.map(({line, bytes}, i) => ({
    line: lines[line], bytes, colour: `var(--band-${i})`,
    label: shortLabel(lines[line].where) +
      (lines[line].holder ? ` via ${lines[line].holder}` : ""),
  })).sort((a, b) => unrest(a) - unrest(b));
  const rest = chart.inUse.map((bytes, i) => Math.max(0, bytes - d3.sum(bands, (b) => b.bytes[i])));
  if (d3.max(rest)) bands.push({label: "other lines", bytes: rest, colour: "var(--other)"});
  return {stepNs: chart.stepUs * 1000, bands};
}

function appendSteps(svg, x, y, stepNs, low, high) {
  const points = [...high.keys(), high.length];
  const at = (values) => (i) => y(values[Math.min(i, high.length - 1)]);
  const area = d3.area().curve(d3.curveStepAfter).x((i) => x(i * stepNs)).y1(at(high));
  return svg.append("path").attr("clip-path", "url(#plot)")
    .attr("d", low ? area.y0(at(low))(points) : area.lineY1()(points));
}

// A drag zooms to its stretch of time, and a move tells who held what.
function followPointer(svg, x, {stepNs, bands}, zoomTo) {
  const [cursor, chosen] = [svg.append("line").attr("class", "cursor"),
    svg.append("rect").attr("class", "chosen")];
  const pointer = () => d3.mouse(svg.node())[0];
  let from = null;
  cursor.attr("y1", MARGIN.top).attr("y2", CHART_HEIGHT - MARGIN.bottom);
  chosen.attr("y", MARGIN.top).attr("height", CHART_HEIGHT - MARGIN.top - MARGIN.bottom);
  svg.on("mousedown", () => { from = pointer(); }).on("mouseup", () => {
    const ends = [from ?? pointer(), pointer()].sort(d3.ascending);
    from = null;
    if (ends[1] - ends[0] >= SHORTEST_DRAG) zoomTo(ends.map(x.copy().clamp(true).invert));
  }).on("mousemove", () => {
    const time = x.copy().clamp(true).invert(pointer());
    const step = Math.min(Math.floor(time / stepNs), bands[0].bytes.length - 1);
    const held = bands.filter((band) => band.bytes[step])
      .sort((a, b) => b.bytes[step] - a.bytes[step]);
    cursor.attr("transform", `translate(${x(time)},0)`);
    chosen.attr("x", Math.min(from ?? 0, pointer())).attr("width", Math.abs(pointer() - (from ?? pointer())));
    showTooltip([`${timeText(time)}: ${bytesText(d3.sum(held, (band) => band.bytes[step]))}`,
      ...held.map((band) => `${bytesText(band.bytes[step])}  ${band.label}`)]);
  }).on("mouseleave", () => {
    from = null;
    chosen.attr("width", 0);
    hideTooltip();
  });
}

function drawTimeline(report, onChoose, zoom = null) {
  const holder = d3.select("#timeline").text("");
  const stack = timelineBands(report);
  const {stepNs, bands} = stack;
  const tops = [];
  for (const {bytes} of bands) tops.push(bytes.map((value, i) => value + (tops.at(-1)?.[i] ?? 0)));
  if (!d3.max(tops.at(-1) ?? [])) return appendEmpty(holder, "No device memory was held.");

  const [start, end] = zoom ?? [0, tops[0].length * stepNs];
  const {live, idle, stepUs} = report.timeline;
  const taken = report.chart ? live.map((bytes, i) => bytes + idle[i]) : [];
  const visible = (values, step) => values.slice(Math.floor(start / step), Math.ceil(end / step));
  const highest = d3.max([1, ...visible(tops.at(-1), stepNs), ...visible(taken, stepUs * 1000)]);
  const width = holder.node().clientWidth;
  const x = d3.scaleLinear([start, end], [MARGIN.left, width - MARGIN.right]);
  const y = d3.scaleLinear([0, highest * 1.05], [CHART_HEIGHT - MARGIN.bottom, MARGIN.top]);
  const svg = holder.append("svg").attr("width", width).attr("height", CHART_HEIGHT)
    .attr("role", "img").attr("aria-label", "Memory over time, by line");
  svg.append("clipPath").attr("id", "plot").append("rect").attr("x", MARGIN.left)
    .attr("width", width - MARGIN.left - MARGIN.right).attr("height", CHART_HEIGHT);
  svg.append("g").attr("class", "axis").attr("transform", `translate(${MARGIN.left},0)`)
    .call(withTicks(d3.axisLeft(y), roundTicks(0, highest, BYTE_UNITS, 4))
      .tickSize(MARGIN.left + MARGIN.right - width).tickPadding(8));
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${y(0)})`)
    .call(withTicks(d3.axisBottom(x), roundTicks(start, end, TIME_UNITS, width / 130)));
  bands.forEach((band, i) => appendSteps(svg, x, y, stepNs, tops[i - 1] ?? tops[0].map(() => 0), tops[i])
    .attr("class", "band").style("fill", band.colour));
  if (taken.length) appendSteps(svg, x, y, stepUs * 1000, null, taken).attr("class", "edge");

  const zoomTo = (range) => drawTimeline(report, onChoose, range);
  followPointer(svg, x, stack, zoomTo);
  d3.select("#unzoom").attr("hidden", zoom ? null : "").on("click", () => zoomTo(null));
  const keys = holder.append("div").attr("class", "keys legend");
  for (const band of [...bands].reverse()) {
    const key = keys.append("button").attr("type", "button")
      .on("click", () => band.line && onChoose(band.line));
    key.append("i").style("background", band.colour);
    key.append("span").text(band.label);
  }
  if (taken.length) keys.append("span").text("— taken from the driver, with pools and caches");
}
