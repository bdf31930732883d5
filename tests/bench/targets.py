"""The speed targets, each judged on the medians of one run."""

import math
import operator
from dataclasses import dataclass

from bench.calls import MACHINES, PEERS
from bench.guarding import CHECKERS, EACH_TENSOR, GUARDED
from bench.whole import MODELS

RELATIONS = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}


@dataclass
class Target:
    what: str
    measured: float
    relation: str
    limit: float
    unit: str = "x"

    @property
    def verdict(self):
        return "met" if RELATIONS[self.relation](self.measured, self.limit) else "**missed**"


def against_peers(results):
    def best(*figures):
        medians = [results.median(figure, peer) for figure in figures for peer in PEERS]
        return min((value for value in medians if not math.isnan(value)), default=math.nan)

    def ours(figure):
        return results.median(figure, "cupool")

    what = "warm 16 MiB: time against the best waiting peer"
    yield Target(what, ours("warm") / best("warm+wait"), "at most", 0.75)
    speed_up = results.median("warm", "cudaMalloc") / ours("warm")
    yield Target("warm 16 MiB: speed-up over cudaMalloc", speed_up, "at least", 100)
    for figure, title in ("many_small", "10,000 live"), ("some_large", "200 live"):
        what = f"{title}: time against the best peer, waiting or not"
        yield Target(what, ours(figure) / best(figure, f"{figure}+wait"), "under", 1)
    what = "8 threads: throughput against the best peer, waiting or not"
    yield Target(what, best("threads", "threads+wait") / ours("threads"), "at least", 2)


def against_the_driver(results):
    def bare(figure):
        return results.median(figure, "driver")

    def ours(figure):
        return results.median(figure, "cupool driver")

    ratio = results.median("warm", "cupool pool") / bare("wait")
    yield Target("warm 16 MiB, MODE=pool: time against cuCtxSynchronize", ratio, "at most", 1.15)
    for figure, title, limit in (
        ("small", "small block beside a neighbour", 3),
        ("python", "the same from Python, 60 frames deep", 1),
        ("pinned", "pinned 16 MiB", 1000),
        ("register", "register 16 MiB, cache on", 100),
    ):
        yield Target(f"{title}: speed-up", bare(figure) / ours(figure), "at least", limit)
    yield Target("a miss: time added", ours("miss") - bare("miss"), "at most", 2, " us")
    for figure, title, limit in (
        ("launch", "a kernel launch", 1.02),
        ("copy_in", "a small copy to the device", 1.03),
        ("copy_on_device", "a small copy on the device", 1.03),
    ):
        yield Target(f"{title}: time against bare", ours(figure) / bare(figure), "at most", limit)
    yield Target("creating an event", ours("event"), "under", 1, " us")
    what = "1,000,000 live and 100,000 callsites: time against 10,000 live"
    yield Target(what, ours("scale.many") / ours("scale.few"), "at most", 2)
    added = ours("scale.block_bytes") - bare("scale.block_bytes")
    yield Target("host memory added for a live block", added, "at most", 256, " B")
    added = results.median("startup", "cupool") - results.median("startup", "bare")
    yield Target("a process without CUDA: time added to its start", added, "under", 1000, " us")


def allocating_once(results):
    def speed_up(figure, suffix=""):
        bare, ours = (results.median(figure, name + suffix) for name in ("driver", "cupool driver"))
        return bare / ours

    def worst(prefixes, suffixes):
        figures = [figure for figure in results.samples if figure.startswith(prefixes)]
        ratios = [1 / speed_up(figure, suffix) for figure in figures for suffix in suffixes]
        return max((ratio for ratio in ratios if not math.isnan(ratio)), default=math.nan)

    limits = {f"to_gpu.{size}": 3 for size in ("16M", "256M", "1024M")}
    limits |= {f"from_gpu.{size}": 2 for size in ("16M", "256M", "1024M")}
    limits |= {"untouched.16M": 5, "untouched.256M": 5, "safetensors": 2, "mapped": 2}
    limits |= dict.fromkeys(["tensor.cuda", "tensor.cpu", "cupy.asarray", "cupy.get"], 3)
    limits |= {"managed_gpu.16M": 30, "ordered.16M": 6, "ordered.1024M": 100}
    for figure, limit in limits.items():
        yield Target(f"{figure}: speed-up", speed_up(figure), "at least", limit)
    copies = worst(("to_gpu", "from_gpu", "untouched"), MACHINES)
    yield Target("any copy: time against bare", copies, "at most", 1.03)
    managed = worst("managed_host", [""])
    yield Target(
        "any managed step that the host touches: time against bare", managed, "at most", 1.05
    )


def whole_programs(results):
    def slowdown(title, contestant):
        return results.median(title, contestant) / results.median(title, "bare")

    for title, limit in (
        ("Thrust sort and reduce", 1.5),
        ("PyCUDA arrays", 2.5),
        ("CuPy FFTs with free_all_blocks", 2.5),
    ):
        yield Target(f"{title}: speed-up", 1 / slowdown(title, "cupool"), "at least", limit)
    title = "CuPy small arrays, pool on"
    yield Target(f"{title}: time against bare", slowdown(title, "cupool run"), "at most", 1.1)
    for title in MODELS:
        tracked = 1.04 if "decoding" in title else 1.02
        for contestant, limit in ("cupool", tracked), ("see-through", 1.05):
            what = f"{title}, {contestant}: time against bare"
            yield Target(what, slowdown(title, contestant), "at most", limit)
    what = "--why: a look at a million objects"
    yield Target(what, results.median("why", "cupool"), "under", 2, " s")
    yield Target("report on a PyTorch run", results.median("report", "cupool"), "under", 3, " s")


def the_guard(results):
    for title in GUARDED:
        bare, guard, launch, sanitizer = (
            results.median(title, name) for name in ("bare", *CHECKERS)
        )
        limit = 1.25 if "PyTorch" in title else 1
        yield Target(f"{title}, guard: time against bare", guard / bare, "at most", limit)
        what = f"{title}, guard=launch: speed-up over compute-sanitizer"
        yield Target(what, sanitizer / launch, "at least", 4)
    for title in EACH_TENSOR:
        if "training" in title:
            ratio = results.median(title, "see-through guard") / results.median(title, "bare")
            yield Target(f"{title}: time against bare", ratio, "at most", 1.25)


def measured_targets(results):
    groups = against_peers, against_the_driver, allocating_once, whole_programs, the_guard
    targets = [target for group in groups for target in group(results)]
    return [target for target in targets if not math.isnan(target.measured)]
