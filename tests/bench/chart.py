"""The README's chart: cupool and its peers on the four workloads that they share."""

import math
import sys

import matplotlib
from bench.calls import PEERS
from bench.tables import WORKLOADS, number
from matplotlib.figure import Figure

OURS, WAITING, NOT_WAITING = "#1a7f37", "#57606a", "#c3cad1"
ROWS = ("cupool", *PEERS, "cudaMalloc")


def bars(results, figure):
    """Each bar's position, thickness, colour and value."""
    for row, name in enumerate(ROWS):
        if name in PEERS:
            yield row - 0.2, 0.38, WAITING, results.median(f"{figure}+wait", name)
            yield row + 0.2, 0.38, NOT_WAITING, results.median(figure, name)
        else:
            yield row, 0.6, OURS if name == "cupool" else WAITING, results.median(figure, name)


def panel(axes, title, measured):
    # The slowest would flatten all the others, so they run off the edge with their figure on them.
    edge = 7 * min(value for *_, value in measured)
    for position, thickness, colour, value in measured:
        axes.barh(position, min(value, edge), thickness, color=colour)
        if value > 0.8 * edge:
            label = number(value) + (" → " if value > edge else " ")
            ink = "black" if colour == NOT_WAITING else "white"
            axes.text(min(value, edge), position, label, ha="right", va="center", color=ink, size=8)
        else:
            axes.text(value, position, f" {number(value)}", va="center", size=8)
    axes.set(xlim=(0, edge), xticks=[], ylim=(len(ROWS) - 0.5, -0.5))
    axes.set_yticks(range(len(ROWS)), ROWS)
    axes.set_title(title, loc="left", size=10)
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(results, path):
    canvas = Figure(figsize=(10, 3.6), layout="constrained")
    panels = canvas.subplots(1, len(WORKLOADS), sharey=True)
    for axes, (figure, title) in zip(panels, WORKLOADS.items(), strict=True):
        measured = [bar for bar in bars(results, figure) if not math.isnan(bar[-1])]
        if not measured:
            sys.exit("the chart needs the sections cupool and peers")
        panel(axes, title, measured)
    key = {
        OURS: "cupool, tracking on: the free waits",
        WAITING: "the free waits for the GPU, as cudaFree does",
        NOT_WAITING: "the free does not wait",
    }
    handles = [matplotlib.patches.Patch(color=colour, label=text) for colour, text in key.items()]
    canvas.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    gpu = results.machine.split(",")[0]
    canvas.suptitle(f"Microseconds to allocate and free, warm ({gpu}); shorter is better")
    with matplotlib.rc_context({"svg.hashsalt": "cupool"}):  # the same figures give the same file
        canvas.savefig(path, metadata={"Date": None})
