"""The preloaded library's functions."""

from __future__ import annotations

import ctypes
import errno
import functools
import os
from dataclasses import dataclass, fields
from typing import Any

ALL_DEVICES = -1
UNLIMITED = 2**64 - 1
HOW_TO_START = """cupool is not loaded in this process. It has to be there from the start:
    cupool run python script.py
    cupool run jupyter lab
    pytest --cupool"""


class NotLoadedError(RuntimeError):
    """The library is not preloaded, or its settings leave out what was asked for."""


@functools.cache
def process() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def is_loaded() -> bool:
    """Whether this process runs under cupool."""
    return hasattr(process(), "cupool_python_region_open")


def function(name: str) -> Any:
    if not is_loaded():
        raise NotLoadedError(HOW_TO_START)
    return getattr(process(), "cupool_" + name)


def switched_off() -> NotLoadedError:
    return NotLoadedError(
        "cupool does not track this process: see CUPOOL_MODE. Nor does it track the forked child "
        "of a process that has used CUDA."
    )


def check(error: int, *path: str) -> None:
    if error == errno.ENOTSUP:
        raise switched_off()
    if error:
        raise OSError(error, os.strerror(error), *path)


@functools.cache
def installed(relative: str) -> str:
    """A file of the installation that the preloaded library belongs to."""
    find = function("python_beside_library")
    find.restype = ctypes.c_char_p
    path = find(relative.encode())
    if not path:
        raise switched_off()
    return os.fsdecode(path)


def ordinal(device: int | None) -> int:
    if device is not None and not 0 <= device < 128:
        raise ValueError(f"there is no device {device}")
    return ALL_DEVICES if device is None else device


@dataclass(frozen=True)
class Stats:
    """The driver's blocks, as in cupool.h. A framework's pool counts whole."""

    live_bytes: int
    live_blocks: int
    idle_bytes: int
    idle_blocks: int
    reserved_bytes: int
    peak_live_bytes: int
    peak_reserved_bytes: int
    limit_bytes: int | None
    hits: int
    misses: int


def stats(device: int | None = None) -> Stats:
    """The figures of one device, or of all and the host together."""
    words = (ctypes.c_uint64 * len(fields(Stats)))()
    check(function("get_stats")(ordinal(device), words, ctypes.c_size_t(ctypes.sizeof(words))))
    values: list[Any] = [None if word == UNLIMITED else word for word in words]
    return Stats(*values)


def trim(device: int | None = None) -> None:
    """Gives cupool's idle blocks back to the driver. It waits for the GPU."""
    check(function("trim")(ordinal(device)))


def open_region() -> int:
    number: int = function("python_region_open")()
    if number == -1:
        raise RuntimeError("too many regions are open: the limit is 32")
    if number < 0:
        raise switched_off()
    return number


def close_region(number: int) -> None:
    function("python_region_close")(number)


class RegionRow(ctypes.Structure):
    _fields_ = (
        ("site", ctypes.c_uint64),
        ("peak_bytes", ctypes.c_int64),
        ("kept_bytes", ctypes.c_uint64),
        ("kept_blocks", ctypes.c_uint64),
    )


def region_rows(number: int) -> list[RegionRow]:
    list_rows = function("python_region_rows")
    list_rows.restype = ctypes.c_ssize_t
    room = 256
    while True:
        rows = (RegionRow * room)()
        count = list_rows(rows, ctypes.c_size_t(room), number)
        if count < 0:
            raise MemoryError
        if count <= room:
            return list(rows[:count])
        room = 2 * count
