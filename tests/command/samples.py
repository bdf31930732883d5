"""Made-up captures of a Python program, for the tests of the export formats."""

import json
import random
import subprocess
from pathlib import Path

from harness import COMMAND, MiB

MAIN = ("<module>", "/home/a/train.py", 90)
HOSTILE_NAMES = [
    "</script><script>document.title='run'</script>",
    "<img src=x onerror=\"document.title='run'\"> &amp; <!--",
    "=cmd|' /C calc'!A0",
    ' +SUM(1;2),"x"',
    "@DATA@ größe 名前",
]


def site(frames, size, allocs=1, leaked=0, **fields):
    """`frames` are (function, file, line), innermost first; `leaked` counts blocks."""
    frees, peak = allocs - leaked, size * max(leaked, 1)
    return {
        "frames": frames,
        "kind": "device",
        "device": 0,
        "allocs": allocs,
        "frees": frees,
        "bytes": size * allocs,
        "hits": max(frees - 1, 0),
        "misses": allocs - max(frees - 1, 0),
        "live_bytes": size * leaked,
        "live_blocks": leaked,
        "peak_bytes": peak,
        "at_peak_bytes": peak,
        "sizes": [[1 << (size - 1).bit_length(), allocs]],
        "lifetimes_us": [[64, frees]] if frees else [],
    } | fields


def write_capture(sites, path="capture.json", **fields):
    frames = {}
    stacks = [[]] + [[frames.setdefault(f, len(frames)) for f in s["frames"]] for s in sites]

    def total(key):
        return sum(site[key] for site in sites)

    peak = total("at_peak_bytes")
    capture = {
        "cupool_capture": 1,
        "reason": "exit",
        "complete": True,
        "process": {"program": "python", "pid": 41, "host": "node", "elapsed_us": 4_000_000},
        "totals": {key: total(key) for key in ("allocs", "frees", "hits", "misses")}
        | {"leaked_bytes": total("live_bytes"), "leaked_blocks": total("live_blocks")}
        | {"peak_live_bytes": peak, "peak_reserved_bytes": peak},
        "timeline": {
            "step_us": 1_000_000,
            "live_bytes": [peak // 4, peak // 2, peak, total("live_bytes")],
            "idle_bytes": [0, peak // 8, 0, peak // 8],
        },
        "frames": [dict(zip(("function", "file", "line"), frame)) for frame in frames],
        "stacks": [{"native": [], "python": stack} for stack in stacks],
        "sites": [
            {key: value for key, value in site.items() if key != "frames"} | {"id": n, "stack": n}
            for n, site in enumerate(sites, 1)
        ],
    }
    Path(path).write_text(json.dumps(capture | fields))
    return path


def small_capture(**fields):
    step = ("step", "/home/a/train.py", 40)
    sites = [
        site([("keep", "/home/a/cache.py", 7), step, MAIN], 4 * MiB, allocs=3, leaked=3),
        site([("load", "/home/a/data.py", 12), MAIN], MiB, allocs=2, leaked=1, kind="pinned"),
        site([("scratch", "/home/a/model.py", 25), step, MAIN], 16 * MiB, allocs=500),
    ]
    return write_capture(sites, **fields)


def hostile_capture():
    names = [*HOSTILE_NAMES, "a\n\x1b[31m\x9bb"]
    sites = [site([(name, name, 1)], MiB * (9 - n), leaked=1) for n, name in enumerate(names)]
    return write_capture(sites, notices=HOSTILE_NAMES, process={"program": names[0], "pid": 1})


def large_capture(depth):
    """10,000 sites whose stacks share nothing, which is the worst case for compression."""
    chance = random.Random(1)
    callers = [(f"f{chance.getrandbits(64):x}", f"/src/m{n % 300}.py", n + 1) for n in range(5000)]
    sites = [
        site(
            [(f"site_{n}", "/src/sites.py", n + 1), *chance.sample(callers, depth - 1)],
            chance.randrange(1, 64 * MiB),
            allocs=chance.randrange(2, 100_000),
            leaked=n % 2,
            driver_alloc_ns=chance.getrandbits(30),
        )
        for n in range(10_000)
    ]
    return write_capture(sites)


def export(format_name, *arguments):
    """Writes the report to a file, and returns its path."""
    path = Path(f"report.{format_name}").resolve()
    with path.open("wb") as out:
        command = [COMMAND, "report", "--format", format_name, *arguments]
        subprocess.run(command, stdout=out, check=True, timeout=120)
    return path
