// Draws the page. data-state on the body ends as "ready" or "failed".

function switchTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

loadReport().then((report) => {
  d3.select("#theme").on("click", switchTheme);
  const showLine = drawTable(report);
  drawSummary(report, showLine);
  drawAccounts(report);
  drawFlame(report);
  drawTimeline(report, showLine);
  addEventListener("resize", () => drawTimeline(report, showLine));
  document.body.dataset.state = "ready";
}).catch((error) => {
  d3.select("#notices").append("li").text(`This browser could not draw the report: ${error}`);
  document.body.dataset.state = "failed";
});
