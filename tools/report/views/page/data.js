// Reads what page_data.c wrote: JSON, or for a large report that JSON gzipped and in base64.

const FIGURES = ["allocs", "frees", "bytes", "hits", "leaked", "leakedBlocks", "growth",
  "reclaimed", "peak", "atPeak", "driverNs"];

async function gunzip(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

function expand(data) {
  const strings = data.strings;
  const frames = data.frames.map(([name, file, line, module, own]) => (
    {name: strings[name], file: strings[file], line, module: strings[module], own}));
  const stack = (fields) => fields && {
    where: frames[fields[0]],
    frames: fields[1].map((index) => frames[index]),
    holder: strings[fields[2]],
    truncated: fields[3],
    shortened: fields[4],
  };
  const site = ([verdict, kind, device, calls, figures, sizes, lifetimes], order) => ({
    verdict: strings[verdict], kind: strings[kind], device, sizes, lifetimes, order,
    ...stack(calls),
    ...Object.fromEntries(FIGURES.map((name, i) => [name, figures[i]])),
  });
  const event = (fields) => ({
    ...fields, at: stack(fields.at), allocated: stack(fields.allocated), freed: stack(fields.freed),
  });
  const sites = data.sites.map(site);
  const line = ([indices, source, keepers, inside, merged], order) => ({
    ...(merged ? site(merged) : sites[indices[0]]), order,
    sites: indices.map((index) => sites[index]),
    source: strings[source],
    keepers: keepers.map(([path, bytes]) => ({path: strings[path], bytes})),
    inside: frames[inside],
  });
  return {...data, frames, sites, lines: data.lines.map(line), events: data.events.map(event)};
}

async function loadReport() {
  const text = document.getElementById("data").textContent;
  return expand(JSON.parse(text.startsWith("{") ? text : await gunzip(text)));
}
