"""Every route to the driver is hooked, and a process without CUDA shows no trace."""

import re
import shutil
import subprocess
import sys

import pytest
from harness import LIBRARY, PROGRAMS, ROOT

PLUGIN = PROGRAMS / "libplugin.so"


@pytest.mark.parametrize(
    "route", ["dlsym", "default", "plugin", "first_resolver", "second_resolver", "per_thread"]
)
def test_route(driver, route):
    totals = driver.run("routes", route, PLUGIN).report["totals"]
    assert (totals["allocs"], totals["hits"], totals["leaked_bytes"]) == (2, 1, 1000)


@pytest.mark.parametrize("preload", [False, True])
def test_lookups_answer_for_their_caller(driver, preload):
    driver.run("routes", "lookups", PLUGIN, preload=preload)


def test_cuda_that_got_past_the_hooks_is_mentioned(driver):
    run = driver.run("routes", "deepbind", PLUGIN)
    assert "saw no context and no allocation" in run.stderr


@pytest.mark.parametrize(
    "command",
    [
        [shutil.which("bash"), "-c", "ls /proc/$$/task /proc/self/fd | wc -l; (exit 3); echo $?"],
        [shutil.which("ls"), "-a"],
        [sys.executable, "-c", "import os, ssl; print(len(os.listdir('/proc/self/task')))"],
        ["routes", "only_loaded", PLUGIN],
    ],
    ids=["bash", "ls", "python", "driver-loaded"],
)
def test_no_trace_without_cuda(sim, command):
    run = sim.run(*command, TYPO="1", MAX_CACHED="lots", TRACE="trace.csv", LOG="log")
    assert (run.stdout, run.stderr) == (sim.bare(*command).stdout, "")
    assert not any(run.folder.iterdir())


def test_exports_and_dependencies():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    hooks = re.findall(
        r"^(?:HOOK|GATE)\((\w+)", (ROOT / "shim/cuda/driver_functions.def").read_text(), re.M
    )
    interface = re.findall(
        r"(cupool_\w+)\(.*\);$", (ROOT / "shim/include/cupool.h").read_text(), re.M
    )
    assert {line.split()[-1] for line in symbols.splitlines()} == {
        *hooks,
        *interface,
        *re.findall(r"(cupool_python_\w+)\(", (ROOT / "shim/hooks/python.h").read_text()),
        *re.findall(r'"(_ZN3c10\w+)"', (ROOT / "shim/hooks/pytorch.c").read_text()),
        "dlsym",
        "dlclose",
        "_exit",
        "_Exit",
    }
    dynamic = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    needed = re.findall(r"NEEDED.*\[(\S+?)\.so", dynamic)
    assert all(re.fullmatch("lib(c|dl|pthread|gcc_s)|ld-.*", name) for name in needed), needed
