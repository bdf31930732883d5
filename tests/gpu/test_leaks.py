"""Leaks in the Python frameworks land on the user's line, and clean scripts pass."""

import re
import signal

import pytest
from gpu.support import alarms, launch, marked, place, sites_at
from harness import MiB

pytestmark = pytest.mark.gpu

each_way = pytest.mark.parametrize("how", ["why", "see-through"])
each_script = pytest.mark.parametrize(
    "script", ["leak_pycuda.py", "leak_cupy.py", "leak_numba.py", "leak_torch.py"]
)
STEPS = [f"{step}.0" for step in range(100)]


@each_way
@each_script
def test_a_planted_leak_comes_first(gpu, script, how):
    run = launch(gpu, how, script, "leak", LEAK_EXIT_CODE=23, status=23)
    assert run.stdout.split() == STEPS
    _, line = marked(script, "the planted leak")
    first = alarms(run)[0]
    assert place(first) == (script, line), run.stderr
    assert first["growing"], run.stderr
    assert first["peak_bytes"] == 100 * 16 * MiB
    assert re.findall(rf"{script}:(\d+)", run.stderr)[:1] == [str(line)], run.stderr
    if how == "why":
        assert first["kept_by"][0]["path"].startswith("history[*]"), run.stderr


@each_way
@each_script
def test_the_same_script_without_it_passes(gpu, script, how):
    run = launch(gpu, how, script, "clean", LEAK_EXIT_CODE=23)
    assert run.stdout.split() == STEPS
    assert run.report["totals"]["allocs"] > 0
    assert not alarms(run), run.stderr


@pytest.mark.parametrize(("thread", "leaked"), [("same", 0), ("other", 50)])
def test_arrays_dropped_after_their_context_was_popped(gpu, thread, leaked):
    run = launch(gpu, "preload", "pycuda_contexts.py", thread)
    (site,) = sites_at(run, "pycuda_contexts.py", "# the array")
    assert (site["allocs"], site["leaked_blocks"]) == (50, leaked)
    assert alarms(run) == ([site] if leaked else []), run.stderr


@pytest.mark.parametrize(("ending", "status"), [("sigterm", -signal.SIGTERM), ("_exit", 0)])
def test_a_worker_that_dies_leaves_its_capture(gpu, ending, status):
    run = launch(gpu, "preload", "torch_worker.py", ending, INTERVAL="0.2s")
    pid, *results = run.stdout.split()
    assert results == ["0", "1.0", str(int(status))]
    assert run.capture["process"]["pid"] == int(pid)
    assert not run.report["complete"]
    (raw,) = sites_at(run, "torch_worker.py", "# the raw block")
    assert (raw["verdict"], raw["leaked_bytes"]) == ("leaked", 7654321)
    assert {site["verdict"] for site in sites_at(run, "torch_worker.py", "# the tensor")} == {
        "held"
    }


def test_a_bounded_cache_of_plans_is_not_growth(gpu):
    run = launch(gpu, "preload", "cupy_plans.py", LEAK_EXIT_CODE=23)
    assert len(run.stdout.split()) == 64
    assert not any(site["growing"] for site in run.report["sites"]), run.stderr
    assert "cannot see inside CuPy's pool" in run.stderr
