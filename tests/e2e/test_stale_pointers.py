"""The pool hides no error of a copy or a memset: see programs/stale.c."""

import pytest
from harness import line_of

pytestmark = pytest.mark.sanitize


@pytest.mark.parametrize(
    "arguments", [("every_way", 1000), ("every_way", 70_000), ("every_way", 3_000_000), ("pinned",)]
)
@pytest.mark.parametrize("mode", ["full", "pool"])
def test_the_errors_are_the_drivers(driver, arguments, mode):
    bare = driver.bare("stale", *arguments).stdout
    assert "INVALID_VALUE" in bare
    assert driver.run("stale", *arguments, MODE=mode, DECAY="off", LOG="none").stdout == bare


def test_the_message_names_the_allocation_the_free_and_the_use(driver):
    run = driver.run("stale", "three_lines", DECAY="off")
    lines = {
        name: line_of("tests/programs/stale.c", f"/* {name} */")
        for name in ("ALLOCATED", "PASSED", "FREED", "USED")
    }
    message = run.stderr[run.stderr.index("use after free") :].splitlines()
    steps = [line for line in message if " at  " in line][:3]
    for step, label, name in zip(
        steps, ("allocated", "freed", "used"), ("ALLOCATED", "FREED", "USED")
    ):
        assert step.split()[0] == label
        assert f"stale.c:{lines[name]}" in step
    assert len(steps) == 3
    events = {event["type"]: event for event in run.report["events"]}
    assert set(events) == {"overflow", "use_after_free"}
    assert f"stale.c:{lines['PASSED']}" in run.stderr


def test_there_is_a_message_without_tracking(sim):
    run = sim.run("stale", "three_lines", MODE="pool", DECAY="off")
    assert "use_after_free" in run.stderr
    assert not run.captures
