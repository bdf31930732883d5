// The verdict, the figures under it, and the short sections at the page's end.

function drawSubject({processes}) {
  const [first] = processes;
  const elapsed = timeText(1000 * d3.max(processes, (process) => process.elapsedUs));
  const who = processes.length > 1 ? `${countText(processes.length)} processes`
    : `pid ${first.pid} on ${first.host}`;
  d3.select("#subject").text([first.program, who, first.gpu, elapsed].filter(Boolean).join("  ·  "));
  document.title = `cupool: ${first.program}`;
}

const TOP_FINDINGS = 5;

function drawFindings(report, onChoose) {
  const weight = (line) => Math.max(line.leaked, line.growth);
  const lines = report.lines.filter(isAlarm).slice(0, TOP_FINDINGS);
  const heaviest = d3.max(lines, weight);
  for (const line of lines) {
    const row = d3.select("#findings").append("button").attr("type", "button")
      .attr("class", `finding ${toneOf(line)}`).on("click", () => onChoose(line));
    row.append("b").text(bytesText(weight(line)));
    row.append("span").attr("class", "meter").append("span")
      .style("width", `${100 * weight(line) / heaviest}%`);
    appendLine(row, line);
    row.append("span").attr("class", "note").text([
      line.verdict !== "growing" && countOf(line.leakedBlocks, "block"),
      line.kind,
      line.growth && line.verdict !== "growing" && "growing",
    ].filter(Boolean).join(" · "));
    appendVerdict(row, line);
  }
  for (const objects of report.objects) {
    const row = d3.select("#findings").append("div").attr("class", `finding ${toneOf(objects)}`);
    row.append("b").text(countText(objects.count));
    row.append("span").attr("class", "note").text(`${objects.type.replace("_", " ")}s`);
    appendFrame(row, report.frames[objects.where]);
    row.append("span").attr("class", "note").text(objects.cost ? bytesText(objects.cost) : "");
    appendVerdict(row, objects);
  }
}

function drawEvents({events, frames}) {
  for (const event of events) {
    const item = d3.select("#events").append("li");
    item.append("b").text(event.title);
    const size = event.bytes ? ` of ${bytesText(event.bytes)}` : "";
    const what = event.damage ?? `${event.call}${size} gave ${event.error}`;
    item.append("span").text(` ${what}, ${countOf(event.count, "time")}`);
    const locations = [["at", !event.damage && event.at], ["allocated at", event.allocated],
      ["freed at", event.freed]];
    for (const [label, stack] of locations.filter(([, known]) => known)) {
      item.append("span").text(`, ${label} `);
      appendFrame(item, stack.where);
    }
    event.launches.forEach(([kernel, index], i) => {
      item.append("span").text(`, ${i ? "or" : "written"} by ${kernel}`);
      if (index !== null) appendFrame(item.append("span").text(", launched at "), frames[index]);
    });
  }
}

function drawTiles(report) {
  const totals = report.totals;
  const cacheable = totals.hits + totals.misses;
  const tiles = [
    [leakedWord(report), bytesText(totals.leaked),
      `${countOf(totals.leakedBlocks, "block")}, by your code`, totals.leaked && "leaked"],
    ["Growing", bytesText(totals.growth), "during the run", totals.growth && "growing"],
    totals.tensors && ["Held by tensors", bytesText(totals.tensors), "that do not grow"],
    ["Held by libraries", bytesText(totals.library), "in handles and pools"],
    ["Peak live", bytesText(totals.peakLive), `${bytesText(totals.peakReserved)} reserved`],
    ["Cache hits", cacheable ? percentText(totals.hits, cacheable) : "–",
      `of ${countOf(cacheable, "request")}`],
    totals.savedNs && ["Time saved", timeText(totals.savedNs), "an estimate"],
  ];
  for (const [label, value, note, tone] of tiles.filter(Boolean)) {
    const tile = d3.select("#tiles").append("div").attr("class", tone || null);
    tile.append("span").text(label);
    tile.append("b").text(value);
    tile.append("small").text(note);
  }
}

function drawProcesses(report) {
  const columns = [
    ["Rank", (process) => (process.rank < 0 ? "–" : process.rank)],
    ["Process", (process) => `${process.program}, pid ${process.pid} on ${process.host}` +
      (process.standsOut ? " (stands out)" : "")],
    [leakedWord(report), (process) => bytesText(process.leaked), "number"],
    ["Growth", (process) => bytesText(process.growth), "number"],
    ["Peak", (process) => bytesText(process.peak), "number"],
  ];
  const section = d3.select("#processes").attr("hidden", null);
  section.select("thead tr").selectAll("th").data(columns).join("th")
    .attr("class", (column) => column[2]).text(([label]) => label);
  section.select("tbody").selectAll("tr")
    .data([...report.processes].sort((a, b) => b.standsOut - a.standsOut)).join("tr")
    .classed("stands-out", (process) => process.standsOut)
    .selectAll("td").data((process) => columns.map(([, text, style]) => [text(process), style]))
    .join("td").attr("class", ([, style]) => style).text(([text]) => text);
}

function drawNotices(report, alive) {
  const {objectsNotable, unexplained} = report.totals;
  const notices = [
    objectsNotable && alive,
    unexplained && `Device memory grew by ${bytesText(unexplained)} that no block explains: ` +
      "code, streams, contexts or other processes.",
    ...report.notices,
    ...report.suppressions.map(
      (rule) => `The suppression leak:${rule.pattern} hid ${bytesText(rule.bytes)}.`),
  ];
  appendSentences(d3.select("#notices"), notices.filter(Boolean));
}

function drawSummary(report, onChoose) {
  const {leakedBlocks, growth, objectsNotable} = report.totals;
  const worrying = leakedBlocks || growth || objectsNotable || report.objects.length ||
    report.events.length;
  d3.select("#verdict").attr("class",
    [...report.lines, ...report.objects].some(({verdict}) => verdict === "leaked") ? "leaked"
      : worrying ? "growing" : "freed");
  drawSubject(report);
  drawFindings(report, onChoose);
  drawEvents(report);
  drawTiles(report);
  const alive = report.undestroyed && `Not destroyed: ${report.undestroyed}.`;
  drawNotices(report, alive);
  d3.select("footer").text(alive);
  d3.select("#advice").attr("hidden", report.advice.length ? null : "")
    .select("ul").call(appendSentences, report.advice);
  if (report.processes.length > 1) drawProcesses(report);
}
