"""A breadth-first walk of Python's heap. Each step works on a whole level, inside C."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable
from itertools import compress
from operator import not_

CHUNK = 128
# What `levels_from` counts for an object that only its parent refers to.
SOLE_REFERENCE = next(map(sys.getrefcount, gc.get_referents(PROBE := [object()])))


def levels_from(roots: Iterable[object], seen: set[int]) -> list[list[object]]:
    """The objects at each distance from the roots, but for those in `seen`. Most have one parent
    and cannot be met again; only the others join `seen`, which is the costly part."""
    levels: list[list[object]] = []
    level: list[object] = []
    shared = list(roots)
    while True:
        by_id = dict(zip(map(id, shared), shared))
        for known in seen.intersection(by_id):
            del by_id[known]
        seen.update(by_id)
        level += by_id.values()
        if not level:
            return levels
        levels.append(level)
        # What the collector does not track holds no array.
        found = list(filter(gc.is_tracked, gc.get_referents(*level)))
        is_sole = list(map(SOLE_REFERENCE.__eq__, map(sys.getrefcount, found)))
        level, shared = list(compress(found, is_sole)), list(compress(found, map(not_, is_sole)))


def parents_of(levels: list[list[object]], targets: list[set[int]]) -> dict[int, object]:
    """The parent of each target, given by level, and of each of its ancestors. Noting every
    object's parent on the way down would cost many times as much."""
    parents: dict[int, object] = {}
    wanted: set[int] = set()
    for depth in range(len(levels) - 1, 0, -1):
        wanted |= targets[depth]
        above, found = levels[depth - 1], set()
        for start in range(0, len(above) if wanted else 0, CHUNK):
            chunk = above[start : start + CHUNK]
            if wanted.isdisjoint(map(id, gc.get_referents(*chunk))):
                continue
            for parent in chunk:
                for child in wanted.intersection(map(id, gc.get_referents(parent))):
                    parents[child] = parent
                    wanted.remove(child)
                    found.add(id(parent))
        wanted = found
    return parents


def without_loose_ends(edges: dict[int, list[int]]) -> set[int]:
    """Drops each node that nothing points to, again and again."""
    counts = dict.fromkeys(edges, 0)
    for children in edges.values():
        for child in children:
            counts[child] += 1
    loose = [node for node, count in counts.items() if not count]
    for node in loose:
        for child in edges[node]:
            counts[child] -= 1
            if not counts[child]:
                loose.append(child)
    return edges.keys() - loose


def in_cycles(objects: list[object]) -> list[object]:
    """Those of the objects that lie on a cycle among them, or between two."""
    ids = set(map(id, objects))
    edges = {id(each): list(ids.intersection(map(id, gc.get_referents(each)))) for each in objects}
    fed = without_loose_ends(edges)
    backwards: dict[int, list[int]] = {node: [] for node in fed}
    for node in fed:
        for child in edges[node]:
            backwards[child].append(node)
    cores = without_loose_ends(backwards)
    return [each for each in objects if id(each) in cores]
