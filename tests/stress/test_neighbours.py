"""The library shares a process with other preloads, other runtimes and odd stacks."""

import ctypes.util
import re
import shutil
import subprocess

import pytest
from harness import LIBRARY, PROGRAMS, ROOT, SIMULATOR, line_of
from stress.bystander import ALLOCATIONS, LEAK, run_bystander
from stress.scale import scaled

ORDERS = pytest.mark.parametrize("order", ["before", "after"])
ODD_LEAK_LINE = line_of("tests/stress/oddities.c", "the leak")
REGISTRATIONS = {"MAX_CACHED_REGISTERED": "1M"}


def beside(neighbour, order):
    libraries = [neighbour, LIBRARY] if order == "before" else [LIBRARY, neighbour]
    return {"LD_PRELOAD": " ".join(map(str, libraries))}


def assert_names_the_leak(run):
    (site,) = (s for s in run.report["sites"] if s["leaked_bytes"] == 1234)
    assert (site["where"]["function"], site["where"]["line"]) == ("leak_and_cycle", ODD_LEAK_LINE)


@ORDERS
def test_jemalloc(sim, order):
    jemalloc = ctypes.util.find_library("jemalloc") or pytest.skip("jemalloc is not installed")
    env = beside(jemalloc, order)
    run = run_bystander(sim, "free_twice", env=env, **REGISTRATIONS)
    assert LEAK in run.stderr
    assert "cannot be preloaded" not in run.stderr
    sim.run("crowd", "join", 100, PROGRAMS / "stress_plugin.so", env=env, **REGISTRATIONS)


@ORDERS
@pytest.mark.parametrize("neighbour", ["interposer", "wrapper"])
def test_another_hook_of_the_driver(sim, neighbour, order):
    """Neither loops, and no call is seen twice."""
    run = sim.run("oddities", "every_route", env=beside(PROGRAMS / f"stress_{neighbour}.so", order))
    totals = run.capture["totals"]
    # The library replaces only the driver's own addresses. A later hook of dlsym hands out its own,
    # which leads straight to the driver, so one route of the four goes unseen.
    seen = 30 if (neighbour, order) == ("interposer", "after") else 40
    assert (totals["allocs"], totals["frees"], totals["hits"]) == (seen, seen, seen - 1)
    assert re.fullmatch(r"the neighbour saw [1-9]\d*\n", run.stdout)


@ORDERS
def test_a_program_built_with_address_sanitizer(sim, order):
    program = PROGRAMS / "bystander_asan"
    if not program.exists():
        pytest.skip("the compiler has no AddressSanitizer")
    needed = subprocess.check_output(["objdump", "-p", program], text=True)
    runtime = "".join(re.findall(r"NEEDED\s+(libasan\S*)", needed))  # clang's is linked in
    env = beside(runtime, order)
    if order == "after":
        env["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    # Older runtimes cannot start under the address randomisation of newer kernels.
    launcher = ["-R", shutil.which("env"), f"LD_PRELOAD={env.pop('LD_PRELOAD')}", program]
    run = sim.bare(shutil.which("setarch"), *launcher, "run", "free_twice", env=env, status=7)
    assert run.stdout == "started\ndone\n"
    assert "Sanitizer" not in run.stderr
    assert LEAK in run.stderr
    assert run.capture["totals"]["allocs"] == ALLOCATIONS + 1


def test_exceptions_and_thread_exits_under_python(sim, tmp_path):
    compiler = shutil.which("c++") or pytest.skip("there is no C++ compiler")
    source, extension = ROOT / "tests/stress/libraries/unwinder.cpp", tmp_path / "unwinder.so"
    flags = ["-g", "-shared", "-fPIC", "-pthread", f"-L{SIMULATOR}", "-lcuda"]
    subprocess.run([compiler, source, *flags, "-o", extension], check=True)
    run = sim.python("tests/stress/unwinding.py", extension)
    totals = run.capture["totals"]
    assert (run.stdout, totals["allocs"], totals["frees"]) == ("done\n", 60, 60)


def test_the_process_ends_after_its_main_thread(sim):
    run = sim.run("oddities", "main_thread_exits", timeout=20, **REGISTRATIONS)
    assert run.stdout == "done\n"
    assert f"oddities.c:{ODD_LEAK_LINE}" in run.stderr


def test_exit_from_a_signal_handler(sim):
    for _ in range(scaled(5, 200)):
        run = sim.run("oddities", "exit_from_handler", status=7, timeout=20)
        assert run.stdout == "done\n"
        assert "cupool" in run.stderr
        assert run.capture["totals"]["leaked_bytes"] >= 1234


def test_the_smallest_thread_stack(sim):
    sim.bare("oddities", "small_stack", status=7)
    run = sim.run("oddities", "small_stack", status=7, TRACE="trace.csv", **REGISTRATIONS)
    assert "out of" in run.stderr.lower()
    assert {event["type"] for event in run.capture["events"]} == {"out_of_memory", "double_free"}
    assert_names_the_leak(run)


@pytest.mark.parametrize(
    "scenario", ["generated_code", "switched_stack", "signal_stack", "pending_cancellation"]
)
def test_odd_callers(sim, scenario):
    sim.bare("oddities", scenario)
    assert_names_the_leak(sim.run("oddities", scenario, timeout=20, **REGISTRATIONS))
