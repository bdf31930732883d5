"""Memory by source line, with what keeps it."""

from __future__ import annotations

import importlib.util
import itertools
import json
import linecache
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from . import _library, _sites

SHOWN_LINES = 10
SHOWN_KEEPERS = 3

snapshots = itertools.count(1)


def size_text(size: float) -> str:
    for unit in "B", "KiB", "MiB", "GiB":
        if abs(size) < 1024:
            return f"{round(size, 1):g} {unit}"
        size /= 1024
    return f"{round(size, 1):g} TiB"


class Keeper(NamedTuple):
    path: str
    bytes: int
    blocks: int


@dataclass(frozen=True)
class Line:
    """One line's share. `via` is the pool or library that allocated for it, if any."""

    function: str
    file: str
    line: int
    source: str
    via: str | None
    bytes: int
    blocks: int = 0
    kept_by: tuple[Keeper, ...] = ()

    def location(self) -> str:
        place = f" {os.path.basename(self.file)}:{self.line}" if self.file else ""
        return self.function + place + (f" via {self.via}" if self.via else "")

    def notes(self) -> list[str]:
        return [
            f"kept by {keeper.path}: {size_text(keeper.bytes)}"
            for keeper in self.kept_by[:SHOWN_KEEPERS]
        ]

    def __str__(self) -> str:
        details = ([f"| {self.source}"] if self.source else []) + self.notes()
        first = f"{size_text(self.bytes):>10}  {self.location()}"
        return "\n".join([first, *(" " * 12 + detail for detail in details)])


class Lines(tuple[Line, ...]):
    """Largest first."""

    @property
    def bytes(self) -> int:
        return sum(line.bytes for line in self)

    def remainder(self) -> str:
        rest = Lines(self[SHOWN_LINES:])
        return f"... and {size_text(rest.bytes)} at {len(rest)} more" if rest else ""

    def __repr__(self) -> str:
        rows = [*map(str, self[:SHOWN_LINES]), self.remainder()]
        return "\n".join(filter(None, rows)) or "nothing"

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">'
        rows = [
            f'<tr><td style="white-space:nowrap"><b>{size_text(line.bytes)}</b></td>'
            f"{cell}{escape(line.location())}<br><code>{escape(line.source)}</code></td>"
            f"{cell}{'<br>'.join(map(escape, line.notes()))}</td></tr>"
            for line in self[:SHOWN_LINES]
        ]
        return f"<table>{''.join(rows)}</table>{self.remainder()}" if rows else "<p>nothing</p>"


class Share(NamedTuple):
    site: _sites.Site
    bytes: int
    blocks: int = 0
    kept_by: tuple[Keeper, ...] = ()


def merge_keepers(keepers: Iterable[Keeper]) -> tuple[Keeper, ...]:
    totals: dict[str, Keeper] = {}
    for path, size, blocks in keepers:
        before = totals.get(path, Keeper(path, 0, 0))
        totals[path] = Keeper(path, before.bytes + size, before.blocks + blocks)
    return tuple(sorted(totals.values(), key=lambda keeper: -keeper.bytes))


def line_of(site: _sites.Site) -> Line:
    """Python's cache of lines also has a notebook's cells, which are in no file."""
    where = site["where"]
    source = site["source"] or linecache.getline(where["file"], where["line"]).strip()
    if "backs" in site and not where["file"]:
        return Line(f"{where['function']}, which cupool cannot see inside", "", 0, "", None, 0)
    return Line(where["function"], where["file"], where["line"], source, site["holder"], 0)


def by_line(shares: Iterable[Share]) -> Lines:
    groups: dict[Line, list[Share]] = {}
    for share in shares:
        groups.setdefault(line_of(share.site), []).append(share)
    lines = [
        replace(
            line,
            bytes=sum(share.bytes for share in group),
            blocks=sum(share.blocks for share in group),
            kept_by=merge_keepers(keeper for share in group for keeper in share.kept_by),
        )
        for line, group in groups.items()
    ]
    return Lines(sorted((line for line in lines if line.bytes), key=lambda line: -line.bytes))


def find_keepers(region: int, roots: Mapping[str, object]) -> dict[int, tuple[Keeper, ...]]:
    """By site. The path is empty for what nothing explains."""
    module: Any = sys.modules.get("cupool_why")
    if module is None:
        file = _library.installed("share/cupool/python/cupool_why/__init__.py")
        spec: Any = importlib.util.spec_from_file_location("cupool_why", file)
        module = sys.modules["cupool_why"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    found = module.find_keepers(region, roots)
    return {site: tuple(map(Keeper._make, each)) for site, each in found.items()}


def explained(keepers: Iterable[Keeper]) -> tuple[Keeper, ...]:
    return tuple(keeper for keeper in keepers if keeper.path)


def why() -> Lines:
    """Each line that holds GPU memory now, and the variables that keep it."""
    _library.close_region(_library.open_region())  # which fails unless the process is tracked
    found = find_keepers(-1, {})
    sites = _sites.named(found)
    unseen = _sites.unseen_pools()
    return by_line(
        Share(
            sites[each],
            sum(keeper.bytes for keeper in keepers),
            sum(keeper.blocks for keeper in keepers),
            explained(keepers),
        )
        for each, keepers in found.items()
        if "backs" not in sites[each] or sites[each]["backs"] in unseen
    )


def snapshot(path: str | os.PathLike[str] | None = None) -> Path:
    """Writes a capture for `cupool report` or `cupool diff`, and returns its path."""
    file = Path(path or f"snapshot.{os.getpid()}.{next(snapshots)}.json")
    if not _sites.write_capture(str(file)):
        raise RuntimeError("there is nothing to capture: the process has not used CUDA yet")
    capture = json.loads(file.read_bytes())
    places = {(frame["file"], frame["line"]) for frame in capture["frames"] if "file" in frame}
    capture["sources"] = [
        {"file": name, "line": line, "text": linecache.getline(name, line).strip()}
        for name, line in sorted(places)
        if not os.path.exists(name) and linecache.getline(name, line)
    ]
    if capture["sources"]:
        file.write_text(json.dumps(capture))
    return file
