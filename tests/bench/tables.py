"""Writes a run's results as Markdown. Rows and tables with nothing measured are left out."""

import math
import re
import statistics

from bench.calls import MACHINES, PEERS
from bench.guarding import CHECKERS, EACH_TENSOR, GUARDED
from bench.targets import measured_targets
from bench.whole import CONTESTANTS, MODELS, PROGRAMS

WORKLOADS = {
    "warm": "one 16 MiB block",
    "many_small": "10,000 live, random to 1 MiB",
    "some_large": "200 live, random to 64 MiB",
    "threads": "8 threads, wall",
}
COSTS = {
    "many_small.first": "10,000 live: first pass, us",
    "many_small.reserved": "reserved / live",
    "many_small.hits": "warm hits, %",
    "some_large.first": "200 live: first pass, us",
    "some_large.reserved": "reserved / live",
    "some_large.hits": "warm hits, %",
}
DRIVER_WORK = {
    "wait": "cuCtxSynchronize, idle",
    "warm": "one 16 MiB block",
    "small": "256 B beside a live neighbour",
    "python": "the same from Python, 60 frames deep",
    "miss": "a miss: 1 KiB, the allocation alone",
    "pinned": "pinned 16 MiB",
    "register": "register 16 MiB, with the cache on",
    "launch": "a kernel launch",
    "copy_in": "a copy of 256 B to the device",
    "copy_on_device": "the same on the device, asynchronous",
    "memset": "a memset of 256 B, asynchronous",
    "event": "creating an event",
    "scale.few": "10,000 live, one callsite",
    "scale.many": "1,000,000 live, 100,000 callsites",
    "scale.block_bytes": "host bytes for a live block",
    "scale.site_bytes": "host bytes for a callsite",
}


ONCE_WORK = {
    "to_gpu": "pageable, to the GPU,",
    "from_gpu": "from it,",
    "untouched": "from it into untouched pages,",
    "tensor": "256 MiB, PyTorch's",
    "cupy": "256 MiB, CuPy's",
    "safetensors": "a safetensors file of 2 GiB, with device=cuda",
    "mapped": "the same, loaded and then moved",
    "managed_gpu": "a managed step, only the GPU,",
    "managed_host_first": "the host writes first,",
    "managed_host_last": "the host reads last,",
    "ordered": "a stream-ordered step,",
}


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def cell(values):
    if len(values) < 2:
        return "".join(map(number, values))
    low, median, high = statistics.quantiles(values, method="inclusive")
    return f"{number(median)} ±{(high - low) / 2 / median:.1%}"


def table(title, header, rows):
    rows = [row for row in rows if any(row[1:])]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join("| " + " | ".join(line[i] for i in used) + " |" for line in lines)
    return f"### {title}\n\n{text}" if rows else ""


def by_contestant(results, title, figures, contestants):
    """A row for each contestant, given as its name, its label and a suffix to the figure."""
    rows = [
        [label, *(cell(results.values(figure + suffix, name)) for figure in figures)]
        for name, label, suffix in contestants
    ]
    return table(title, ["", *figures.values()], rows)


def plain(*names):
    return [(name, name, "") for name in names]


def pools(results):
    contestants = plain("cupool", "cudaMalloc")
    for peer in PEERS:
        contestants += [(peer, peer, ""), (peer, f"{peer}, waiting", "+wait")]
    yield by_contestant(results, "Allocate and free, us", WORKLOADS, contestants)
    yield by_contestant(results, "What each pool costs", COSTS, contestants)


def driver(results):
    columns = {"driver": "bare", "cupool driver": "cupool", "cupool pool": "MODE=pool"}
    rows = [
        [label, *(cell(results.values(figure, name)) for name in columns)]
        for figure, label in DRIVER_WORK.items()
    ]
    return table("Through the driver API, us", ["", *columns.values()], rows)


def kibibytes(figure):
    size = re.fullmatch(r".*\.(\d+)([KM])", figure)
    return int(size[1]) << 10 * (size[2] == "M") if size else 0


def once(results):
    def against_bare(figure, suffix):
        bare, ours = (results.median(figure, name + suffix) for name in ("driver", "cupool driver"))
        return (
            ""
            if math.isnan(bare / ours)
            else f"{number(bare)} / {number(ours)} ({bare / ours:.2f}x)"
        )

    figures = [each for each in results.samples if each.split(".")[0] in ONCE_WORK]
    figures.sort(key=lambda each: (list(ONCE_WORK).index(each.split(".")[0]), kibibytes(each)))
    rows = [
        [
            f"{ONCE_WORK[figure.split('.')[0]]} {figure.partition('.')[2]}",
            *(against_bare(figure, suffix) for suffix in MACHINES),
        ]
        for figure in figures
    ]
    header = ["", *(suffix.strip(", ") or "all CPUs" for suffix in MACHINES)]
    return table("Copies, managed and stream-ordered memory, us bare / with cupool", header, rows)


def programs(results, heading, titles):
    def step(title, name):
        text = cell(results.values(title, name))
        if text and name != "bare" and results.values(title, "bare"):
            text += f" ({results.median(title, 'bare') / results.median(title, name):.2f}x)"
        return text

    same = {True: "yes", False: "**no**", None: ""}
    rows = [
        [title, *(step(title, name) for name in CONTESTANTS), same[results.same_output.get(title)]]
        for title in titles
    ]
    return table(f"{heading}, us a step (speed-up)", ["", *CONTESTANTS, "same output"], rows)


def planted(results):
    def outcome(bug, checker):
        seconds = results.median(f"planted.seconds.{bug}", checker)
        found = results.median(f"planted.found.{bug}", checker)
        return "" if math.isnan(found) else f"{'yes' if found else '**no**'}, {seconds:.1f} s"

    bugs = [
        figure.split(".")[2] for figure in results.samples if figure.startswith("planted.found")
    ]
    rows = [
        [bug.replace("_", " "), *(outcome(bug, each) for each in CHECKERS)] for bug in sorted(bugs)
    ]
    return table("Planted bugs: whether each is found, and the whole run", ["", *CHECKERS], rows)


def tracking(results):
    figures = {
        "leakcheck.step": "Thrust step, us",
        "leakcheck.run": "its whole run, s",
        "startup": "start of `true`, us",
        "report": "report on PyTorch, s",
    }
    contestants = plain("bare", "cupool", "see-through", "compute-sanitizer")
    return by_contestant(results, "The cost of a leak check", figures, contestants)


def targets(results):
    rows = [
        [t.what, number(t.measured) + t.unit, f"{t.relation} {t.limit:,}{t.unit}", t.verdict]
        for t in measured_targets(results)
    ]
    return table("Targets", ["", "measured", "target", "verdict"], rows)


def render(results):
    parts = [f"{results.machine}.\nMedians ± half the interquartile range.", *pools(results)]
    parts += [driver(results), once(results)]
    parts += [programs(results, "Whole programs", PROGRAMS), programs(results, "PyTorch", MODELS)]
    parts += [
        programs(results, "Checked", GUARDED),
        programs(results, "Each tensor guarded", EACH_TENSOR),
        planted(results),
    ]
    parts += [tracking(results), targets(results)]
    parts += [f"Left out: {note}" for note in results.skipped]
    parts += [f"Failed: {note}" for note in results.failures]
    return "\n\n".join(filter(None, parts))
