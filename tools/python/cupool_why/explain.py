"""One look: finds the arrays that variables reach, then those that only a cycle keeps."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator, Mapping
from itertools import chain, compress
from operator import not_
from types import FrameType
from typing import Any

from . import arrays
from .blocks import Blocks, Claim
from .paths import Path, is_users_class, is_users_file, path_to
from .statics import locals_of, name_of, own_dict
from .walk import in_cycles, levels_from, parents_of

# What a framework raises for an array that has no memory, or no longer has.
UNREADABLE = (RuntimeError, ValueError, TypeError, AttributeError)


def frames() -> list[FrameType]:
    """The program's own. No variable may end up on a frame of this look: that would be a cycle,
    and keep all that the look has seen alive."""
    found = []
    pending = list(sys._current_frames().values())
    while pending:
        if pending[-1].f_globals.get("__package__") not in (__package__, "cupool"):
            found.append(pending[-1])
        pending[-1:] = filter(None, [pending[-1].f_back])
    return found


def roots() -> list[tuple[object, Path]]:
    """The user's variables come first, so that they win a tie."""
    main = own_dict(sys.modules.get("__main__")) or {}
    found = [(value, Path(str(name), is_users=True)) for name, value in list(main.items())]
    for frame in sorted(frames(), key=lambda each: not is_users_file(each.f_code.co_filename)):
        code = frame.f_code
        for name, value in locals_of(frame):
            is_users = is_users_file(code.co_filename) and name != "self"
            found.append((value, Path(name, f" in {code.co_name}()", is_users)))
    return found + [
        (module, Path(name))
        for name, module in list(sys.modules.items())
        if not name.startswith(__package__)
    ]


class Search:
    def __init__(self, blocks: Blocks, through_graphs: bool) -> None:
        self.blocks = blocks
        self.graphs = arrays.Graphs() if through_graphs else None
        self.readers: dict[int, arrays.Reader | None] = {}
        self.seen: set[int] = set()  # of the objects that could be reached twice
        self.levels: list[list[object]] = []
        self.reached_arrays: set[int] = set()

    def reader(self, kind: type) -> arrays.Reader | None:
        if id(kind) not in self.readers:
            self.readers[id(kind)] = arrays.reader_for(kind)
        return self.readers[id(kind)]

    def arrays_among(self, objects: list[object]) -> list[Any]:
        kinds = list(map(type, objects))
        ids = list(map(id, kinds))
        wanted = {key for key, kind in dict(zip(ids, kinds)).items() if self.reader(kind)}
        return list(compress(objects, map(wanted.__contains__, ids))) if wanted else []

    def unreached(self) -> list[object]:
        self.seen.update(map(id, chain([self], *self.levels)))
        everything = gc.get_objects()
        return list(
            compress(everything, map(not_, map(self.seen.__contains__, map(id, everything))))
        )

    def claim(self, array: object) -> Claim | None:
        reader = self.reader(type(array))
        try:
            return self.blocks.claim(*reader(array)) if reader else None
        except UNREADABLE:
            return None

    def attached_to(self, tensor: Any) -> Iterator[tuple[object, str]]:
        try:
            yield arrays.gradient_of(tensor), ", as its gradient"
            for saved in self.graphs.saved_by(tensor) if self.graphs else ():
                yield saved, ", through its graph"
        except UNREADABLE:
            return

    def run(self, starts: list[tuple[object, Path]]) -> None:
        levels = self.levels = levels_from((thing for thing, _ in starts), self.seen)
        found = [
            (depth, array)
            for depth, level in enumerate(levels)
            for array in self.arrays_among(level)
        ]
        self.reached_arrays = {id(array) for _, array in found}
        # A variable that names a tensor says more than a graph that has saved it.
        claims = [(depth, array, self.claim(array), "") for depth, array in found]
        is_tensor = {
            key: arrays.is_plain_tensor(kind)
            for key, kind in {id(type(array)): type(array) for _, array in found}.items()
        }
        claims += [
            (depth, array, self.claim(other), how)
            for depth, array in found
            if is_tensor[id(type(array))] and self.graphs
            for other, how in self.attached_to(array)
        ]
        targets: list[set[int]] = [set() for _ in levels]
        for depth, array, claim, _ in claims:
            if claim:
                targets[depth].add(id(array))
        parents = parents_of(levels, targets)
        known = {id(thing): path for thing, path in reversed(starts)}
        for _, array, claim, how in claims:
            path = claim and path_to(array, parents, known)
            if claim and path:
                self.blocks.name(claim, f"{path}{how}")


def cycle_roots(unreached: list[object]) -> list[tuple[object, Path]]:
    """A cycle is named by a class of the user's, or else by any that is no container."""
    members = in_cycles(unreached)
    users = [each for each in members if is_users_class(type(each))]
    others = [each for each in members if own_dict(each) is not None] or members
    return [(each, Path(f"a cycle of {name_of(type(each))}")) for each in users or others]


def explain(blocks: Blocks, first_roots: Mapping[str, object], through_graphs: bool) -> None:
    search = Search(blocks, through_graphs)
    with arrays.without_overrides():
        search.run(
            [(value, Path(name, is_users=True)) for name, value in first_roots.items()] + roots()
        )
        if not search.reached_arrays.issuperset(map(id, search.arrays_among(gc.get_objects()))):
            search.run(cycle_roots(search.unreached()))
