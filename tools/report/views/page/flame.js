// The flame graph, callers on top. A click zooms to a frame; a click on a caller zooms back out.

const FLAME_ROW = 22;
const FLAME_MIN_WIDTH = 2;

function flameMeasures(report) {
  const measures = [
    {label: leakedWord(report), of: (site) => (isAlarm(site) ? site.leaked : 0), text: bytesText,
      empty: "Your code left nothing unfreed."},
    {label: "Growth", of: (site) => (isAlarm(site) ? site.growth : 0), text: bytesText},
    {label: "Peak", of: (site) => site.atPeak, text: bytesText,
      empty: "These sites held nothing at the peak."},
    {label: "Calls", of: (site) => site.allocs, text: (count) => countOf(count, "allocation"),
      empty: "Nothing was allocated."},
  ];
  return measures.filter((measure) => measure.empty || report.sites.some(measure.of));
}

// Outermost first. Folded, each run of others' frames is one cell, and a stack with no frame of
// the user's keeps its most telling one.
function flameFrames(site, folds) {
  const frames = site.frames.length ? [...site.frames].reverse() : [site.where];
  if (!folds) return frames;
  const shown = (frame) => frame.own || frame === site.where;
  const last = frames.findLastIndex(shown);
  return frames.flatMap((frame, i) => {
    if (shown(frame)) return [frame];
    if (!i || !shown(frames[i - 1]) || (i > last && !site.holder)) return [];
    const name = i > last ? site.holder : "…";
    if (!folds.has(name)) folds.set(name, {name, file: "", module: ""});
    return [folds.get(name)];
  });
}

function flameTree(sites, measure, folded) {
  const folds = folded ? new Map() : null;
  const newNode = (frame) => ({frame, own: 0, callees: new Map()});
  const root = newNode({name: "all", file: "", module: ""});
  for (const site of sites.filter(measure.of)) {
    let node = root;
    for (const frame of flameFrames(site, folds)) {
      if (!node.callees.has(frame)) node.callees.set(frame, newNode(frame));
      node = node.callees.get(frame);
    }
    node.own += measure.of(site);
  }
  const tree = d3.hierarchy(root, (node) => [...node.callees.values()])
    .sum((node) => node.own).sort((a, b) => b.value - a.value);
  return d3.partition()(tree);
}

function drawFlameFrom(focus, measure) {
  const holder = d3.select("#flame").text("");
  const root = focus.ancestors().at(-1);
  if (!root.value) return appendEmpty(holder, measure.empty);

  const x = d3.scaleLinear([focus.x0, focus.x1], [0, 100]).clamp(true);
  const share = (node) => x(node.x1) - x(node.x0);
  const narrowest = 100 * FLAME_MIN_WIDTH / holder.node().clientWidth;
  const nodes = [focus];
  for (const node of nodes) {
    nodes.push(...(node.children ?? []).filter((child) => share(child) >= narrowest));
  }
  const depth = nodes.at(-1).depth;

  const cells = holder.append("div").style("height", `${(depth + 1) * FLAME_ROW}px`)
    .selectAll("div").data([...focus.ancestors().slice(1), ...nodes]).join("div")
    .attr("class", (node) => `cell ${node.data.frame.own ? "own" : "other"}`)
    .classed("caller", (node) => node.depth < focus.depth)
    .style("left", (node) => `${x(node.x0)}%`)
    .style("width", (node) => `${share(node)}%`)
    .style("top", (node) => `${node.depth * FLAME_ROW}px`)
    .on("click", (node) => {
      hideTooltip();
      drawFlameFrom(node, measure);
    })
    .on("mousemove", ({data: {frame}, value}) => showTooltip([frame.name, fullLocation(frame),
      `${measure.text(value)}, ${percentText(value, root.value)}`]))
    .on("mouseleave", hideTooltip);
  cells.filter((node) => share(node) > 12 * narrowest).each(function (node) {
    const frame = node.data.frame;
    appendFrame(d3.select(this), frame, node.parent ? shortLocation : () => measure.text(root.value))
      .attr("title", null);
  });
}

function drawFlame(report) {
  const measures = flameMeasures(report);
  const buttons = d3.select("#measures").selectAll("button").data(measures).join("button")
    .attr("type", "button").text((measure) => measure.label);
  const unfold = d3.select("#unfold");
  const choose = (chosen) => {
    unfold.on("change", () => choose(chosen));
    buttons.attr("aria-pressed", (measure) => measure === chosen);
    drawFlameFrom(flameTree(report.sites, chosen, !unfold.property("checked")), chosen);
  };
  buttons.on("click", choose);
  choose(measures.find((measure) => report.sites.some(measure.of)) ?? measures[0]);
}
