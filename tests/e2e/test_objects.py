"""Objects are put on their lines, and are a finding once they pile up: see programs/objects.c."""

import pytest
from harness import MiB, cupool, line_of

SOURCE = "tests/programs/objects.c"
TYPES = ["stream", "event", "module", "graph", "graph_exec", "texture", "surface", "memory_pool"]


def alarms(run):
    return [site for site in run.report["object_sites"] if site["verdict"] in ("leaked", "growing")]


@pytest.mark.sanitize
@pytest.mark.parametrize("kind", TYPES)
def test_many_left_at_one_line_are_a_leak(driver, kind):
    run = driver.run("objects", "left", kind, 120, LEAK_EXIT_CODE=23, status=23)
    (site,) = alarms(run)
    line = line_of(SOURCE, f"MADE {kind};")
    assert (site["type"], site["where"]["line"]) == (kind, line)
    assert (site["created"], site["live"], site["verdict"]) == (120, 120, "leaked")
    assert f"120 {kind}s piled up" in run.stderr
    assert f"objects.c:{line}" in run.stderr


@pytest.mark.parametrize("kind", [*TYPES, "context"])
def test_destroyed_ones_are_not(driver, kind):
    count = 4 if kind == "context" else 120
    run = driver.run("objects", "destroyed", kind, count, LEAK_EXIT_CODE=23)
    (site,) = (s for s in run.report["object_sites"] if s["type"] == kind and s["created"] > 1)
    assert (site["created"], site["live"], site["verdict"]) == (count, 0, "freed")


@pytest.mark.parametrize(("scenario", "count"), [("left", 16), ("reclaimed", 40)])
def test_nor_are_a_few(sim, scenario, count):
    assert not alarms(sim.run("objects", scenario, "event", count, LEAK_EXIT_CODE=23))


def test_a_number_that_rises_through_the_work_is_growth(sim):
    run = sim.run("objects", "kept_until_the_end", "stream", 30, LEAK_EXIT_CODE=23, status=23)
    assert [site["verdict"] for site in alarms(run)] == ["growing"]


@pytest.mark.alone
def test_contexts_and_their_cost(driver):
    run = driver.run("objects", "left", "context", 3, LEAK_EXIT_CODE=23, status=23)
    (site,) = alarms(run)
    assert (site["type"], site["live"]) == ("context", 3)
    assert site["cost_bytes"] >= 3 * 4 * MiB
    assert run.report["devices"][0]["context_bytes"] == site["cost_bytes"]


def test_they_can_be_suppressed(sim, tmp_path):
    (tmp_path / "rules").write_text("leak:^make$\n")
    sim.run("objects", "left", "event", 120, LEAK_EXIT_CODE=23, SUPPRESS=tmp_path / "rules")


def test_report_and_diff_give_the_status(sim):
    few, many = (sim.run("objects", "left", "event", count).captures[0] for count in (3, 120))
    flag = "--leak-exit-code=9"
    assert [cupool("report", flag, each).returncode for each in (few, many)] == [0, 9]
    pairs = (few, many), (many, many), (many, few)
    assert [cupool("diff", flag, *pair).returncode for pair in pairs] == [9, 0, 0]
