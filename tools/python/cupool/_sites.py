"""What the command says of each site: its line, and whose memory it is."""

from __future__ import annotations

import errno
import json
import os
import subprocess
import tempfile
from collections.abc import Collection
from typing import Any

from . import _library

Site = dict[str, Any]  # as in the JSON report

known: dict[int, Site] = {}


def write_capture(path: str) -> bool:
    """False before the first use of CUDA."""
    error = _library.function("snapshot")(os.fsencode(path))
    if error != errno.ENODATA:
        _library.check(error, path)
    return not error


def refresh() -> None:
    command = [_library.installed("bin/cupool"), "explain", "--sites"]
    if os.environ.get("CUPOOL_SUPPRESS", "none") not in ("", "none"):
        command += ["--suppress", os.environ["CUPOOL_SUPPRESS"]]
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    with tempfile.TemporaryDirectory(prefix="cupool-") as folder:
        path = os.path.join(folder, "capture.json")
        if not write_capture(path):
            return
        with open(path, "rb") as capture:
            done = subprocess.run(command, stdin=capture, capture_output=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"cupool could not name the lines: {done.stderr.decode().strip()}")
    report = json.loads(done.stdout)
    known.update((site["id"], site) for site in report["sites"] + report["tensors"])


def named(ids: Collection[int]) -> dict[int, Site]:
    """Naming starts a process, so it is done only for sites that are new."""
    if not all(each in known for each in ids):
        refresh()
    return {each: known[each] for each in ids}


def unseen_pools() -> set[str]:
    """As of the last naming."""
    pools = {site.get("pool") for site in known.values()}
    return {site["backs"] for site in known.values() if "backs" in site} - pools
