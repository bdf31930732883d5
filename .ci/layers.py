"""Checks that includes run downward only: no circle between modules, nor between folders, and no
include from a layer that its folder may not know. A module is a source file and its header.

    python .ci/layers.py [ROOT]
"""

import graphlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

Edges = set[tuple[Path, Path]]

# What each folder may include, beside itself and what is inside it. The nearest row applies.
MAY_KNOW = {
    "shim": ["tracker"],
    "shim/hooks": ["shim/cuda", "shim/output", "shim/options", "shim/system", "tracker"],
    "shim/cuda": [
        "shim/heap",
        "shim/output",
        "shim/options",
        "shim/system",
        "shim/include",
        "tracker",
    ],
    "shim/output": ["shim/heap", "shim/options", "shim/system", "tracker"],
    "shim/heap": ["shim/options", "tracker"],
    "shim/options": [],
    "shim/system": [],
    "tracker": [],
    "tools": ["tracker/schema.h", "tracker/utf8.h", "shim/options", "shim/heap"],
    "tools/cli/check": ["tools", "shim/options", "tracker/remains.h"],
    "tools/cli/doctor": ["tools", "shim/options", "shim/include", "shim/system"],
}


def includes(root: Path) -> Edges:
    edges = set()
    for top in "shim", "tracker", "tools":
        for path in (root / top).rglob("*.[ch]"):
            for target in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                edges.add((path.relative_to(root), Path(target)))
    return edges


def circle(edges: Edges, unit: Callable[[Path], Path]) -> list[str]:
    graph: graphlib.TopologicalSorter[Path] = graphlib.TopologicalSorter()
    for source, target in edges:
        if unit(source) != unit(target):
            graph.add(unit(target), unit(source))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return ["a circle: " + " -> ".join(map(str, error.args[1]))]
    return []


def is_allowed(source: Path, target: Path) -> bool:
    layer = next(str(folder) for folder in source.parents if str(folder) in MAY_KNOW)
    return any(target.is_relative_to(known) for known in [layer, *MAY_KNOW[layer]])


def problems(root: Path) -> list[str]:
    edges = includes(root)
    return [
        *circle(edges, lambda path: path.with_suffix("")),
        *circle(edges, lambda path: path.parent),
        *sorted(f"{a} may not include {b}" for a, b in edges if not is_allowed(a, b)),
    ]


if __name__ == "__main__":
    found = problems(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1])
    sys.exit("\n".join(found) or None)
