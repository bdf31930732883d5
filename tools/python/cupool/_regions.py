"""What a stretch of code took at its peak, and what it left behind."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from html import escape

from . import _library, _sites
from ._lines import Lines, Share, by_line, explained, find_keepers, size_text


def peak_shares(rows: Iterable[_library.RegionRow]) -> list[Share]:
    sizes = {row.site: row.peak_bytes for row in rows if row.peak_bytes}
    return [Share(site, sizes[each]) for each, site in _sites.named(sizes).items()]


def kept_shares(
    rows: Iterable[_library.RegionRow], number: int, roots: Mapping[str, object] | None
) -> list[Share]:
    """With `roots`, even none, it looks for the keepers."""
    kept = {row.site: row for row in rows if row.kept_blocks}
    keepers = find_keepers(number, roots) if kept and roots is not None else {}
    return [
        Share(site, kept[each].kept_bytes, kept[each].kept_blocks, explained(keepers.get(each, ())))
        for each, site in _sites.named(kept).items()
    ]


class Region:
    """Its figures are there once the `with` block has ended. They cover the whole process: every
    thread, and every device."""

    peak: Lines
    """What each line held at the highest moment, beyond what it held at the start."""
    kept: Lines
    """What was allocated in the region and is still live."""

    def __init__(self, why: bool) -> None:
        self.peak = self.kept = Lines()
        self._why = why
        self._number: int | None = None

    @property
    def peak_bytes(self) -> int:
        return self.peak.bytes

    @property
    def kept_bytes(self) -> int:
        return self.kept.bytes

    def __enter__(self) -> Region:
        if self._number is not None:
            raise RuntimeError("this region is open already")
        self._number = _library.open_region()
        return self

    def __exit__(self, *exception: object) -> None:
        number, self._number = self._number, None
        if number is None:
            return
        try:
            rows = _library.region_rows(number)
            self.kept = by_line(kept_shares(rows, number, {} if self._why else None))
            self.peak = by_line(peak_shares(rows))
        finally:
            _library.close_region(number)

    def _sections(self) -> list[tuple[str, Lines]]:
        return [
            (f"Peak {size_text(self.peak_bytes)} above the start", self.peak),
            (f"Kept {size_text(self.kept_bytes)}", self.kept),
            *((f"Cannot see inside {pool}'s pool", Lines()) for pool in _sites.unseen_pools()),
        ]

    def __repr__(self) -> str:
        if self._number is not None:
            return "<cupool region, still open>"
        return "\n".join(
            f"{title}\n{lines}" if lines else title for title, lines in self._sections()
        )

    def _repr_html_(self) -> str | None:
        if self._number is not None:
            return None
        return "".join(
            f"<p><b>{escape(title)}</b></p>{lines._repr_html_() if lines else ''}"
            for title, lines in self._sections()
        )


def region(*, why: bool = True) -> Region:
    """Measures a `with` block. `why=False` spares the walk of Python's heap that finds keepers."""
    return Region(why)
