"""`cupool run --why`: says what keeps each block of GPU memory.

The library calls `look` whenever a line's growth has doubled, and at an out-of-memory or a
snapshot. A look runs none of the program's code, and holds no reference afterwards.
"""

from __future__ import annotations

import _thread
import atexit
import ctypes
import gc
import json
import sys
import time
from collections.abc import Mapping

from .blocks import Blocks, Finding
from .explain import explain, frames

# Long enough that no other thread runs during a look: an object that it dropped meanwhile would
# live on in the look's lists, and the paths would change under it.
UNINTERRUPTED_SECONDS = 10.0
PATIENCE_SECONDS = 0.5
BACKWARD_FUNCTIONS = ("_engine_run_backward", "backward")

library = ctypes.PyDLL(None)
looking = _thread.allocate_lock()
best: dict[int, list[Finding]] = {}


def in_backward_pass() -> bool:
    """Autograd then frees saved tensors without the GIL, so graphs are unsafe to read."""
    return any(frame.f_code.co_name in BACKWARD_FUNCTIONS for frame in frames())


def live_blocks(region: int) -> Blocks:
    list_blocks = library.cupool_python_live_blocks
    list_blocks.restype = ctypes.c_size_t
    room = list_blocks(None, ctypes.c_size_t(0), region) + 1024
    words = (ctypes.c_uint64 * (4 * room))()
    count = min(room, list_blocks(words, ctypes.c_size_t(room), region))
    return Blocks(list(zip(*[iter(words[: 4 * count])] * 4)))


def remember(findings: dict[int, list[Finding]]) -> None:
    """Each site keeps the look at which it held most: by the end, locals are gone."""
    for site, found in findings.items():
        if sum(each.size for each in found) >= sum(each.size for each in best.get(site, [])):
            best[site] = found
    rows = [
        {"site": site, "path": each.path, "bytes": each.size, "blocks": each.blocks}
        for site, found in best.items()
        for each in found
    ]
    library.cupool_python_findings(json.dumps(rows).encode())


def find_keepers(region: int, roots: Mapping[str, object]) -> dict[int, list[Finding]]:
    """By site. `region` is -1, or an open region for just its blocks. `roots` win any tie."""
    with looking:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while in_backward_pass() and time.monotonic() < deadline:
            time.sleep(0.001)
        interval, collecting = sys.getswitchinterval(), gc.isenabled()
        gc.disable()
        sys.setswitchinterval(UNINTERRUPTED_SECONDS)
        try:
            blocks = live_blocks(region)
            if blocks:
                explain(blocks, roots, through_graphs=not in_backward_pass())
            return blocks.findings()
        finally:
            sys.setswitchinterval(interval)
            if collecting:
                gc.enable()


def look() -> None:
    if findings := find_keepers(-1, {}):
        remember(findings)


def last_look() -> None:
    ctypes.CDLL(None).cupool_python_stop()  # CDLL lets go of the GIL, which another look may need
    if not looking.locked():  # as it can stay in a forked child
        look()


def start() -> None:
    if hasattr(library, "cupool_python_stop"):
        atexit.register(last_look)
