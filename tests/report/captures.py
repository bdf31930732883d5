"""Builds captures as the library writes them, and runs the command on them."""

import json
import time

from harness import MiB, cupool

SITE_PACKAGES = "/venv/lib/python3.12/site-packages"
PROGRAM = "/work/app"
WINDOWS = 64


def native(function, file="", line=0, module=PROGRAM):
    """A native frame with its name saved; `function=None` for one that has none."""
    names = [{"function": function, "file": file, "line": line}] if function else []
    return {"module": module, "names": names}


def python(function, file, line, entry=True):
    return {"function": function, "file": file, "line": line, "entry": entry}


def interpreter(function):
    return native(function, module="/usr/bin/python3.12")


LOOP = interpreter("_PyEval_EvalFrameDefault")
MAIN = native("main", "/src/app.c", 40)


def rise(highs, calls, us_per_call=100, **fields):
    """The climb of a site that gained 1 MiB at each call in `highs`, in a run of `calls`."""
    highs = list(highs)
    width = -(-calls // WINDOWS)
    windows = range(highs[-1] // width + 1)
    return {
        "count": len(highs),
        "first_call": highs[0],
        "last_call": highs[-1],
        "first_us": highs[0] * us_per_call,
        "last_us": highs[-1] * us_per_call,
        "driver_us": 0,
        "held_us": None,
        "freed_at_exit": False,
        "window_calls": width,
        "highs": [sum(call // width <= i for call in highs) * MiB for i in windows],
        "counts": [sum(call // width == i for call in highs) for i in windows],
    } | fields


class Capture:
    def __init__(self, calls=1000, complete=True, rank=None, pid=1234, **members):
        process = {"program": "app", "pid": pid, "host": "node", "rank": rank, "python": None}
        self.data = {
            "cupool_capture": 1,
            "reason": "exit" if complete else "interval",
            "complete": complete,
            "process": process | {"started": int(time.time()) + 1, "elapsed_us": calls * 100},
            "totals": {"calls": calls},
            "modules": [],
            "frames": [],
            "stacks": [{"native": [], "python": []}],
            "sites": [],
            "events": [],
        } | members

    def _index(self, key, item):
        self.data[key].append(item)
        return len(self.data[key]) - 1

    def _frame(self, frame):
        if "module" in frame:
            module = {"path": frame["module"], "build_id": "00", "bias": 0}
            modules = self.data["modules"]
            index = modules.index(module) if module in modules else self._index("modules", module)
            frame = {"offset": 0x1000 + len(self.data["frames"])} | frame | {"module": index}
        return self._index("frames", frame)

    def stack(self, *frames, **flags):
        stack = {
            "native": [self._frame(frame) for frame in frames if "module" in frame],
            "python": [self._frame(frame) for frame in frames if "module" not in frame],
        }
        return self._index("stacks", stack | flags)

    def site(self, *frames, allocs=1, live=0, reclaimed=0, size=MiB, **fields):
        """`live` and `reclaimed` count blocks; the rest were freed."""
        unfreed = live + reclaimed
        allocs = max(allocs, unfreed)
        peak = max(unfreed, 1) * size
        site = {
            "id": len(self.data["sites"]) + 1,
            "stack": self.stack(*frames) if frames else 0,
            "kind": "device",
            "device": 0,
            "allocs": allocs,
            "frees": allocs - unfreed,
            "bytes": allocs * size,
            "hits": 0,
            "misses": allocs - fields.get("hits", 0),
            "live_bytes": live * size,
            "live_blocks": live,
            "reclaimed_bytes": reclaimed * size,
            "reclaimed_blocks": reclaimed,
            "peak_bytes": peak,
            "at_peak_bytes": peak,
            "sizes": [[1 << (size - 1).bit_length(), allocs]],
            "lifetimes_us": [[64, allocs - unfreed]] if allocs > unfreed else [],
        } | fields
        self.data["sites"].append(site)
        sums = {key: site[key] for key in ("allocs", "frees", "hits", "misses")}
        sums |= {"leaked_bytes": unfreed * size, "leaked_blocks": unfreed, "peak_live_bytes": peak}
        for key, value in sums.items():
            self.data["totals"][key] = self.data["totals"].get(key, 0) + value
        return site["id"]

    def event(self, kind, call, error, *frames, **fields):
        event = {"type": kind, "call": call, "error": error, "count": 1, "device": 0}
        return self._index("events", event | {"stack": self.stack(*frames)} | fields)

    @property
    def text(self):
        return json.dumps(self.data)

    def write(self, path):
        path.write_text(self.text)
        return path

    def explain(self, *arguments, **keywords):
        return cupool("explain", *arguments, input=self.text, **keywords)

    def report(self, *arguments):
        done = cupool("report", *arguments, "-", input=self.text)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.report("--format", "json", *arguments))


def only_site(*frames, **fields):
    capture = Capture()
    capture.site(*frames, **fields)
    (site,) = capture.json()["sites"]
    return site


def functions(site):
    return [frame["function"] for frame in site["frames"]]


def flat(text):
    """The text without its line breaks and padding."""
    return " ".join(text.split())
