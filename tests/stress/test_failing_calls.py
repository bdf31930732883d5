"""The driver and the C library fail under the library, one call at a time."""

import itertools
import re

import pytest
from harness import LIBRARY, PROGRAMS
from stress.bystander import (
    ALLOCATIONS,
    LEAK,
    LEAKED_BYTES,
    OUTPUT,
    STATUS,
    run_bystander,
    warnings,
)
from stress.scale import scaled

FOREVER = 10**9
PRELOAD = f"{LIBRARY} {PROGRAMS / 'stress_faulty_libc.so'}"
BUSY = {"FREE": "fence", "FILL": "zero", "MAX_CACHED_REGISTERED": "1M", "TRACE": "trace.csv"}
GUARDED = {"GUARD": "on", "QUARANTINE": 0}


def faulty(kind, first, last):
    return {"LD_PRELOAD": PRELOAD, "TEST_FAULT": f"{kind} {first} {last}"}


def lies_in(run):
    """A report may miss blocks, if it says so, but never invents a leak."""
    if not run.captures or not run.capture["complete"]:
        return [] if "cupool: " in run.stderr else ["no capture, and no word of it"]
    totals, lies = run.capture["totals"], []
    if totals["leaked_bytes"] > LEAKED_BYTES and not run.capture["notices"]:
        lies.append(f"{totals['leaked_bytes']} bytes leaked, and no notice")
    if totals["allocs"] < ALLOCATIONS and not run.capture["notices"]:
        lies.append(f"{totals['allocs']} allocations, and no notice")
    return lies + [event["type"] for event in run.capture["events"] if not event["error"]]


def test_undisturbed(sim):
    run = run_bystander(sim)
    totals = run.capture["totals"]
    assert (totals["allocs"], totals["leaked_bytes"]) == (ALLOCATIONS, LEAKED_BYTES)
    assert LEAK in run.stderr
    assert (warnings(run), lies_in(run)) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "name", "settings"),
    [
        (999, "UNKNOWN", {}),
        (2, "OUT_OF_MEMORY", BUSY),
        (999, "UNKNOWN", GUARDED),
        (999, "UNKNOWN", GUARDED | {"FREE": "fence"}),
    ]
    + scaled([], [(2, "OUT_OF_MEMORY", {}), (999, "UNKNOWN", BUSY), (801, "NOT_SUPPORTED", {})]),
)
def test_each_driver_call_fails_in_turn(sim, code, name, settings):
    run = run_bystander(sim, "trim", env={"CUSIM_CALLS": "calls"}, **settings)
    calls = sum(map(int, (run.folder / "calls").read_text().split()[1::2]))
    assert calls > 100
    # The program sees the injected error once, or nothing. The kit's start does not try again.
    survived = re.compile(OUTPUT.replace("\n", f"\n(.*: {name}\n)?", 1))
    never_started = re.compile(f"FAILED .*: {name}\n")
    problems = {}
    for nth in range(1, calls + 1):
        env = {"CUSIM_FAIL": f"*:{nth}:{code}"}
        run = sim.run("bystander", "run", "trim", status=None, env=env, **settings)
        if run.status == STATUS and survived.fullmatch(run.stdout):
            problems[nth] = lies_in(run)
        elif not (run.status == 1 and never_started.fullmatch(run.stdout)):
            problems[nth] = [run.status, run.stdout]
    assert {nth: problem for nth, problem in problems.items() if problem} == {}


@pytest.mark.slow
@pytest.mark.parametrize("lasting", [False, True], ids=["once", "for good"])
def test_each_allocation_fails_in_turn(sim, lasting):
    problems = {}
    for nth in itertools.count(1):
        env = faulty("memory", nth, FOREVER if lasting else nth)
        run = sim.run("bystander", "run", "trim", status=None, env=env, **BUSY)
        if not (run.folder / "injected").exists():
            break
        survived = (run.status, run.stdout) == (STATUS, OUTPUT)
        problems[nth] = lies_in(run) if survived else [run.status, run.stdout]
    assert len(problems) > 50
    assert {nth: problem for nth, problem in problems.items() if problem} == {}


def test_no_thread_can_start(sim):
    run = run_bystander(sim, env=faulty("thread", 1, FOREVER), **BUSY)
    capture, decay = warnings(run, "cannot start a thread")
    assert "saved only at exit" in capture
    assert "do not decay" in decay
    assert "Registrations are not cached" in run.stderr
    assert LEAK in run.stderr
    assert run.capture["totals"]["hits"] > 0


def test_full_disk(sim):
    run = run_bystander(sim, "free_twice", env=faulty("disk", 2, FOREVER))
    (warning,) = warnings(run)
    assert "cannot save the capture" in warning
    assert "No space left on device" in warning
    assert LEAK in run.stderr
    assert not run.report["complete"]
    assert list(run.folder.glob("*.tmp")) == []


def test_full_disk_under_the_trace(sim):
    run = run_bystander(sim, env=faulty("disk", 2, FOREVER), OUTPUT="none", TRACE="trace.csv")
    (warning,) = warnings(run)
    assert "cannot write the trace" in warning
    assert (run.folder / "trace.csv").read_text().endswith("\n")


def test_killed_in_mid_write(sim):
    run = sim.run("bystander", "run", "free_twice", status=-9, env=faulty("kill", 2, 2))
    assert run.report["totals"]["allocs"] > 0
    assert not run.report["complete"]
