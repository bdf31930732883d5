// Figures and names as text. Names come from the program, so they enter the page by .text() only.

function scaled(value, units) {
  const [unit, name] = units.findLast(([size]) => size <= value) ?? units[0];
  const number = value / unit;
  return `${Number(number.toFixed(number < 100 ? 1 : 0))} ${name}`;
}

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((name, i) => [1024 ** i, name]);
const TIME_UNITS = [[1, "ns"], [1e3, "µs"], [1e6, "ms"], [1e9, "s"], [60e9, "min"], [3600e9, "h"]];

const bytesText = (bytes) => scaled(bytes, BYTE_UNITS);
const timeText = (nanoseconds) => scaled(nanoseconds, TIME_UNITS);
const countText = (count) => count.toLocaleString("en-US");
const countOf = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

// Rounded down, so that 100% means all.
const percentText = (part, whole) => `${Math.floor(1000 * part / whole) / 10}%`;

const fullLocation = (frame) => (frame.file ? `${frame.file}:${frame.line}` : frame.module);
const shortLocation = (frame) => baseName(fullLocation(frame));

// With no file, the end of a C++ name says most.
const shortLabel = (frame) => (frame.file ? `${frame.name} ${shortLocation(frame)}`
  : frame.name.split("::").slice(-2).join("::"));

// Before the exit, what is not yet freed need not be a leak.
const leakedWord = (report) => (report.complete ? "Leaked" : "Still held");

function appendFrame(parent, frame, location = shortLocation) {
  const holder = parent.append("span").attr("class", "frame")
    .attr("title", `${frame.name}\n${fullLocation(frame)}`);
  holder.append("span").attr("class", "name").text(frame.name);
  holder.append("span").attr("class", "location").text(` ${location(frame)}`);
  return holder;
}

const isAlarm = (site) => ["leaked", "still held", "growing"].includes(site.verdict);
const toneOf = ({verdict}) => (verdict === "still held" ? "leaked" : verdict);

function appendVerdict(parent, site) {
  parent.append("span").attr("class", `pill ${toneOf(site)}`).text(site.verdict);
}

// A line of the program: where it is, its text, and what keeps its memory.
function appendLine(parent, line) {
  const holder = parent.append("div").attr("class", "line");
  const first = holder.append("div");
  appendFrame(first, line.where);
  if (line.holder) first.append("span").attr("class", "note").text(` via ${line.holder}`);
  if (line.source) holder.append("div").attr("class", "source").text(line.source);
  const keeper = line.keepers.find(({path}) => path);
  if (keeper) holder.append("div").attr("class", "keeper").text(`kept by ${keeper.path}`);
}

// Text between backquotes is code.
function appendSentences(list, sentences) {
  for (const sentence of sentences) {
    const item = list.append("li");
    sentence.split(/`([^`]+)`/).forEach((part, i) => item.append(i % 2 ? "code" : "span").text(part));
  }
}

function appendEmpty(parent, text) {
  parent.append("p").attr("class", "empty").text(text);
}

// This version of d3 keeps the current event in d3.event.
function showTooltip(lines) {
  const tooltip = d3.select("#tooltip").attr("hidden", null);
  tooltip.selectAll("div").data(lines.filter(Boolean)).join("div").text((line) => line);
  const {offsetWidth: width, offsetHeight: height} = tooltip.node();
  const {clientX: x, clientY: y} = d3.event;
  tooltip.style("left", `${Math.max(4, Math.min(x + 14, innerWidth - width - 20))}px`)
    .style("top", `${y + height + 24 > innerHeight ? y - height - 10 : y + 16}px`);
}

function hideTooltip() {
  d3.select("#tooltip").attr("hidden", "");
}
