"""The verdict on growth, measured on generated programs: see programs/patterns.c."""

from collections import Counter

import pytest
from harness import cupool


def tally(sim, seeds):
    """The runs, and those with the wrong verdict, by shape."""
    runs, wrong = Counter(), Counter()
    for seed in seeds:
        run = sim.run("patterns", "run", seed, status=None, OUTPUT="none", LEAK_EXIT_CODE=23)
        assert run.status in (0, 23), run.stdout + run.stderr
        shape = run.stdout.strip()
        runs[shape] += 1
        if (run.status == 23) != shape.startswith("leak"):
            wrong[shape] += 1
    return runs, wrong


@pytest.mark.parametrize("count", [48, pytest.param(1000, marks=pytest.mark.slow)])
def test_no_leak_is_missed_and_false_alarms_are_rare(sim, count):
    runs, wrong = tally(sim, range(count))
    healthy = sum(number for shape, number in runs.items() if not shape.startswith("leak"))
    assert [shape for shape in wrong if shape.startswith("leak")] == [], wrong
    assert sum(wrong.values()) < healthy / 100, wrong


def test_the_rate_is_given(sim):
    run = sim.run("tensors", "training", "keep")
    first = run.report["tensors"][0]
    assert first["growth_per_step"] == pytest.approx(4 << 20, rel=1e-5)
    assert first["growth_per_minute"] > 0
    assert "MiB a rise" in run.stderr


def test_smaller_growth_is_mentioned(sim):
    run = sim.run("patterns", "run", 0, MIN_GROWTH="8G", LEAK_EXIT_CODE=23)
    assert "less than CUPOOL_MIN_GROWTH" in run.stderr


def test_a_pile_up_is_mentioned(sim):
    run = sim.run("patterns", "run", 29, LEAK_EXIT_CODE=23)
    assert (run.stdout, "piles up" in run.stderr) == ("pile-up\n", True)


def test_a_climb_with_no_work_in_it_is_owned_up_to(sim):
    run = sim.run("patterns", "run", 24, LEAK_EXIT_CODE=23)
    assert (run.stdout, "was loaded last" in run.stderr) == ("loading and no more\n", True)


def test_diff_shows_growth_and_peak_that_left_nothing_unfreed(sim):
    clean, growing = (sim.run("patterns", "run", seed).captures[0] for seed in (9, 0))
    done = cupool("diff", "--leak-exit-code=5", clean, growing)
    assert done.returncode == 5
    assert "growth 0 B -> " in done.stdout
    assert "peak " in done.stdout.split("\n\n")[1], done.stdout
    assert cupool("diff", "--leak-exit-code=5", growing, clean).returncode == 0


@pytest.mark.parametrize(("step", "growing"), [("read", True), ("fill", False)])
def test_reading_a_result_is_work(sim, step, growing):
    assert sim.run("ending", "handles", step).report["sites"][0]["growing"] == growing
