"""Holds one test's memory against its markers."""

from __future__ import annotations

import gc
import re
from collections.abc import Mapping

from . import _library, _sites
from ._lines import Keeper, Share, by_line, size_text
from ._regions import kept_shares, peak_shares

LEAKS, MEMORY = "limit_gpu_leaks", "limit_gpu_memory"
FIXTURE = "the fixture "
FRAMEWORKS = ("torch.", "cupy.", "cupyx.", "jax.", "jaxlib.", "numba.", "pycuda.", "triton.")
# cuBLAS's workspaces and their kin are tensors that only C++ refers to.
MOST_SET_UP_TENSORS = 4


def parse_size(size: object) -> int:
    """Units are binary, as in cupool's settings."""
    if isinstance(size, int) and not isinstance(size, bool) and size >= 0:
        return size
    match = re.fullmatch(
        r"\s*(\d+|\d*\.\d+(?=\s*[kmgt]))\s*(?:([kmgt])i?)?b?\s*", str(size).lower()
    )
    if not match:
        raise ValueError(f'expected a size such as "1 MiB", not {size!r}')
    return int(float(match[1]) * (1 << 10 * " kmgt".index(match[2] or " ")))


def without(share: Share, keepers: list[Keeper]) -> Share:
    return Share(
        share.site,
        share.bytes - sum(keeper.bytes for keeper in keepers),
        share.blocks - sum(keeper.blocks for keeper in keepers),
        tuple(keeper for keeper in share.kept_by if keeper not in keepers),
    )


def less_set_up(share: Share) -> Share:
    """Set-up is what a library allocated, and either keeps itself or shows to no Python object."""
    site = share.site
    if site["verdict"] == "suppressed":
        return Share(site, 0)
    if not site["holder"]:
        return share
    unexplained = without(share, list(share.kept_by))
    own = [keeper for keeper in share.kept_by if keeper.path.startswith(FRAMEWORKS)]
    if "pool" not in site or unexplained.blocks <= MOST_SET_UP_TENSORS:
        own.append(Keeper("", unexplained.bytes, unexplained.blocks))
    return without(share, own)


def less_fixtures(share: Share) -> Share:
    return without(share, [each for each in share.kept_by if each.path.startswith(FIXTURE)])


def judge(
    number: int, limits: Mapping[str, int], fixtures: Mapping[str, object]
) -> tuple[int, list[str]]:
    """The peak of an open region, and a message for each limit that it broke. What `fixtures` keep
    is about to be freed."""
    if LEAKS in limits:
        gc.collect()
    rows = _library.region_rows(number)
    peak = sum(row.peak_bytes for row in rows)
    kept = sum(row.kept_bytes for row in rows)
    if limits and not _sites.known:
        _sites.refresh()  # to learn of a pool that cannot be seen into
    if peak <= limits.get(MEMORY, peak) and kept <= limits.get(LEAKS, kept):
        return peak, []

    roots = {FIXTURE + name: value for name, value in fixtures.items()}
    shares = kept_shares(rows, number, roots)
    set_up = {share.site["id"]: share.bytes - less_set_up(share).bytes for share in shares}
    highest = by_line(
        Share(site, size - max(0, min(size, set_up.get(site["id"], 0))))
        for site, size, *_ in peak_shares(rows)
    )
    leaks = by_line(less_fixtures(less_set_up(share)) for share in shares)
    return peak, [
        f"{what} {size_text(lines.bytes)} of GPU memory ({lines.bytes} bytes); "
        f"{marker} allows {size_text(limits[marker])}\n{lines}"
        for marker, what, lines in ((LEAKS, "kept", leaks), (MEMORY, "peaked at", highest))
        if lines.bytes > limits.get(marker, lines.bytes)
    ]
