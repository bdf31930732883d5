"""Tells the library of each array in CuPy's pools, which stay as they are.

CuPy keeps its memory hooks for each thread, and calls those of the thread that frees an array, so
every thread needs the hook.
"""

import ctypes
import functools
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any


def in_new_threads(install: Callable[[], None]) -> None:
    thread_type: Any = threading.Thread
    bootstrap = thread_type._bootstrap_inner

    @functools.wraps(bootstrap)
    def install_first(thread: threading.Thread) -> None:
        install()
        bootstrap(thread)

    thread_type._bootstrap_inner = install_first


def in_running_threads(install: Callable[[], None]) -> None:
    """A profile function is the one way to run code in another thread. Each removes its own."""
    set_for_all = getattr(threading, "setprofile_all_threads", None)
    if not set_for_all or threading.active_count() == 1:
        return
    if sys.getprofile() or threading.getprofile():
        return

    def once(*_: object) -> None:
        sys.setprofile(None)
        install()

    set_for_all(once)
    threading.setprofile(None)


def track(cupy: ModuleType) -> None:
    make_function = getattr(ctypes.PyDLL(None), "cupool_python_cupy_hook", None)
    if make_function is None:  # the program has dropped the preload
        return
    make_function.restype = ctypes.py_object
    functions = {
        name: make_function(name.encode())
        for name in dir(cupy.cuda.MemoryHook)
        if name.endswith(("_preprocess", "_postprocess"))
    }
    if not all(functions.values()):
        return
    hook = type("Hook", (cupy.cuda.MemoryHook,), {"name": "cupool", **functions})()

    def install() -> None:
        cupy.cuda.memory_hook.get_memory_hooks()[hook.name] = hook

    install()
    in_new_threads(install)
    in_running_threads(install)
