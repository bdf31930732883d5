// The table of lines: sorted by a click, searched through whole stacks, shown a page at a time.

const TABLE_PAGE = 50;
const SHOWN_STACKS = 3;
const VERDICTS = ["leaked", "still held", "growing", "library", "held", "suppressed", "freed"];

function tableColumns(report) {
  const figure = (label, key, text) => ({
    label, key, number: true,
    fill: (cell, site) => cell.classed("zero", !key(site)).text(key(site) ? text(key(site)) : "–"),
  });
  const kindText = (site) => site.kind + (site.device > 0 ? ` ${site.device}` : "");
  return [
    {label: "Verdict", key: (site) => VERDICTS.indexOf(site.verdict),
      fill: (cell, site) => appendVerdict(cell, site)},
    {label: "Where", key: (site) => `${site.where.name} ${fullLocation(site.where)}`,
      fill: (cell, site) => appendLine(cell.classed("where", true), site)},
    {label: "Kind", key: kindText, fill: (cell, site) => cell.text(kindText(site))},
    figure(report.complete ? "Unfreed" : "Held", (site) => site.leaked, bytesText),
    figure("Blocks", (site) => site.leakedBlocks, countText),
    figure("Growth", (site) => site.growth, bytesText),
    figure("Peak", (site) => site.peak, bytesText),
    figure("Calls", (site) => site.allocs, countText),
    figure("Hits", (site) => site.hits / site.allocs || 0, (rate) => percentText(rate, 1)),
    figure("Driver time", (site) => site.driverNs, timeText),
  ];
}

// `pairs` holds an exponent, then the count of values up to that power of two.
function appendHistogram(parent, title, pairs, boundText, emptyText) {
  const figure = parent.append("figure");
  figure.append("figcaption").text(title);
  if (!pairs.length) return appendEmpty(figure, emptyText);
  const buckets = d3.range(0, pairs.length, 2).map((i) => [2 ** pairs[i], pairs[i + 1]]);
  const most = d3.max(buckets, ([, count]) => count);
  const rows = figure.selectAll(".bucket").data(buckets).join("div").attr("class", "bucket");
  rows.append("span").text(([bound]) => `≤ ${boundText(bound)}`);
  rows.append("span").attr("class", "meter").append("span")
    .style("width", ([, count]) => `${100 * count / most}%`);
  rows.append("span").text(([, count]) => countText(count));
}

function appendStack(parent, site) {
  const stack = parent.append("figure");
  stack.append("figcaption").text("Stack, innermost first");
  stack.append("ol").selectAll("li").data(site.frames).join("li")
    .classed("own", (frame) => frame.own).classed("here", (frame) => frame === site.where)
    .each(function (frame) { appendFrame(d3.select(this), frame, fullLocation); });
  stack.append("p").attr("class", "note").text([
    `${countOf(site.allocs, "allocation")} of ${bytesText(site.bytes)} in all, ` +
      `${countOf(site.frees, "free")}, on ` +
      `${site.device < 0 ? "several devices" : `device ${site.device}`}.`,
    site.holder && `Allocated through ${site.holder}.`,
    site.reclaimed && `${bytesText(site.reclaimed)} was reclaimed by a context's teardown.`,
    site.truncated && "The stack is deeper than CUPOOL_STACK_DEPTH.",
    site.shortened && "Frames were left out to keep this page small; filter the report to see all.",
  ].filter(Boolean).join(" "));
}

function appendDetails(cell, line) {
  const details = cell.append("div").attr("class", "details");
  const [stacks, histograms] = [details.append("div"), details.append("div")];
  if (line.inside) appendFrame(stacks.append("p").text("In "), line.inside, fullLocation);
  for (const {path, bytes} of line.keepers) {
    stacks.append("p").text(`${bytesText(bytes)} ${path ? `kept by ${path}` : "not explained"}`);
  }
  for (const site of line.sites.slice(0, SHOWN_STACKS)) appendStack(stacks, site);
  if (line.sites.length > SHOWN_STACKS) {
    appendEmpty(stacks, `The flame graph has ${countOf(line.sites.length - SHOWN_STACKS, "more stack")}.`);
  }
  appendHistogram(histograms, "Sizes", line.sizes, bytesText, "None.");
  appendHistogram(histograms, "Lifetimes", line.lifetimes, (us) => timeText(1000 * us),
    "No block was freed.");
}

function appendSiteRow(body, site, columns) {
  const row = body.append("tr").attr("class", "site").attr("tabindex", 0)
    .attr("aria-expanded", false);
  for (const column of columns) column.fill(row.append("td").classed("number", column.number), site);
  let opened = null;
  const toggle = () => {
    opened?.remove();
    opened = opened ? null : body.insert("tr", () => row.node().nextSibling);
    opened?.append("td").attr("colspan", columns.length).call(appendDetails, site);
    row.attr("aria-expanded", Boolean(opened));
  };
  row.on("click", toggle).on("keydown", () => d3.event.key === "Enter" && toggle());
}

// Every word must occur somewhere in the line.
function searchSites(report, query) {
  let sites = report.lines;
  for (const word of query.toLowerCase().split(/\s+/).filter(Boolean)) {
    const has = (text) => text.toLowerCase().includes(word);
    const frames = new Set(report.frames.filter(
      (frame) => has(`${frame.name} ${fullLocation(frame)} ${frame.module}`)));
    sites = sites.filter((site) => frames.has(site.where) ||
      has([site.verdict, site.kind, site.holder, site.source, ...site.keepers.map(({path}) => path)]
        .join(" ")) || site.sites.some((each) => each.frames.some((frame) => frames.has(frame))));
  }
  return sites;
}

// Returns a function that shows one line, opened.
function drawTable(report) {
  const columns = tableColumns(report);
  const [body, search] = [d3.select("#sites tbody"), d3.select("#search")];
  const headers = d3.select("#sites thead tr").selectAll("th").data(columns).join("th")
    .classed("number", (column) => column.number);
  let sorting = {key: (site) => site.order};
  let descending = false;
  let sites = [];
  let shown = 0;

  function showMore() {
    for (const site of sites.slice(shown, shown + TABLE_PAGE)) appendSiteRow(body, site, columns);
    shown = Math.min(shown + TABLE_PAGE, sites.length);
    d3.select("#more").attr("hidden", shown < sites.length ? null : "");
  }
  function refresh() {
    const compare = descending ? d3.descending : d3.ascending;
    sites = [...searchSites(report, search.property("value"))]
      .sort((a, b) => compare(sorting.key(a), sorting.key(b)));
    headers.attr("aria-sort",
      (column) => (column !== sorting ? null : descending ? "descending" : "ascending"));
    const total = report.lines.length;
    d3.select("#count").text(
      (sites.length < total ? `${countText(sites.length)} of ` : "") + countOf(total, "line"));
    body.text("");
    shown = 0;
    showMore();
  }

  headers.append("button").attr("type", "button").text((column) => column.label)
    .on("click", (column) => {
      descending = column === sorting ? !descending : Boolean(column.number);
      sorting = column;
      refresh();
    });
  search.on("input", refresh);
  d3.select("#more").on("click", showMore);
  refresh();
  return (line) => {
    search.property("value", `${line.where.name} ${shortLocation(line.where)}`);
    refresh();
    body.selectAll(".site").filter((_, i) => i === sites.indexOf(line)).dispatch("click");
    search.node().scrollIntoView({behavior: "smooth"});
  };
}
