// Each device's memory at one moment: a bar, and a row for each part.

function appendAccount(parent, account, report) {
  const figure = parent.append("figure");
  const who = report.processes.length > 1 ? `, ${account.process}` : "";
  figure.append("figcaption")
    .text(`Device ${account.device} of ${bytesText(account.total)}${who}, ${account.when}`);
  const own = account.parts.filter((part) => part.type !== "other_processes");
  figure.append("div").attr("class", "parts").selectAll("span").data(own).join("span")
    .attr("class", (part) => `part-${part.type}`).style("flex-grow", (part) => part.bytes)
    .attr("title", (part) => `${bytesText(part.bytes)} ${part.title}`);
  for (const part of account.parts) {
    const row = figure.append("div").attr("class", "part");
    row.append("i").attr("class", `part-${part.type}`);
    row.append("b").text(bytesText(part.bytes));
    row.append("span").text(part.title);
    const lines = row.append("span").attr("class", "note");
    const lead = {unused: "pinned by ", stacks: "set at "}[part.type] ?? "";
    lines.text(lead && !part.lines.length ? "" : lead + part.lines.map(([index, bytes]) => {
      const frame = report.frames[index];
      return `${frame.file ? shortLocation(frame) : shortLabel(frame)} (${bytesText(bytes)})`;
    }).join(", "));
  }
}

function drawAccounts(report) {
  const section = d3.select("#accounts").attr("hidden", report.accounts.length ? null : "");
  for (const account of report.accounts) appendAccount(section, account, report);
}
