// Live memory over time, with the cache's idle blocks stacked on top.

// Ticks that are round in the unit they will be shown in.
function roundTicks(limit, units, count) {
  const [unit] = units.findLast(([size]) => 2 * size <= limit) ?? units[0];
  return d3.ticks(0, limit / unit, count).map((tick) => ({
    value: tick * unit,
    text: tick ? `${tick} ${units.find(([size]) => size === unit)[1]}` : "0",
  }));
}

function withTicks(axis, ticks) {
  return axis.tickValues(ticks.map((tick) => tick.value)).tickFormat((_, i) => ticks[i].text);
}

function drawTimeline({timeline}) {
  const holder = d3.select("#timeline").text("");
  const steps = timeline.live.map((live, i) => (
    {time: i * timeline.stepUs * 1000, live, idle: timeline.idle[i]}));
  const highest = d3.max(steps, (step) => step.live + step.idle);
  if (!highest) return appendEmpty(holder, "No memory was held.");

  const [width, height] = [holder.node().clientWidth, 200];
  const margin = {left: 64, right: 24, top: 8, bottom: 24};
  const end = steps.length * timeline.stepUs * 1000;
  const x = d3.scaleLinear([0, end], [margin.left, width - margin.right]);
  const y = d3.scaleLinear([0, highest * 1.05], [height - margin.bottom, margin.top]);
  const svg = holder.append("svg").attr("width", width).attr("height", height)
    .attr("role", "img").attr("aria-label", "Live and cached memory over time");

  svg.append("g").attr("class", "axis").attr("transform", `translate(${margin.left},0)`)
    .call(withTicks(d3.axisLeft(y), roundTicks(highest, BYTE_UNITS, 4))
      .tickSize(margin.left + margin.right - width).tickPadding(8));
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${y(0)})`)
    .call(withTicks(d3.axisBottom(x), roundTicks(end, TIME_UNITS, width / 130)));

  const points = [...steps, {...steps.at(-1), time: end}];
  const band = (low, high) => d3.area().curve(d3.curveStepAfter)
    .x((step) => x(step.time)).y0((step) => y(low(step))).y1((step) => y(high(step)));
  const live = band(() => 0, (step) => step.live);
  const idle = band((step) => step.live, (step) => step.live + step.idle);
  svg.append("path").attr("class", "idle").attr("d", idle(points));
  svg.append("path").attr("class", "live").attr("d", live(points));
  svg.append("path").attr("class", "edge").attr("d", live.lineY1()(points));

  const cursor = svg.append("line").attr("class", "cursor").attr("y1", margin.top).attr("y2", y(0));
  svg.on("mousemove", () => {
    const index = Math.floor(x.invert(d3.mouse(svg.node())[0]) / end * steps.length);
    const step = steps[Math.max(0, Math.min(index, steps.length - 1))];
    cursor.attr("transform", `translate(${x(step.time)},0)`);
    showTooltip([timeText(step.time), `${bytesText(step.live)} live`,
      `${bytesText(step.idle)} cached`]);
  }).on("mouseleave", hideTooltip);
}
