"""The guard finds stray writes: see straying.c."""

import pytest
from harness import COMMAND, PROGRAMS, MiB, cupool, line_of

FENCED = {"GUARD": "on", "FREE": "fence", "QUARANTINE": 0}


def line(marker):
    return line_of("tests/programs/straying.c", marker)


def damage(run):
    return [event for event in run.report["events"] if not event["error"]]


@pytest.mark.parametrize(
    ("kind", "size", "offset", "state", "when", "expected"),
    [
        ("device", 1001, 1001, "live", "free", "overflow"),
        ("device", 2 * MiB, 2 * MiB + 4095, "live", "wait", "overflow"),
        ("device", 7, -1, "live", "exit", "underflow"),
        ("device", 1000, -512, "live", "context", "underflow"),
        ("pitched", 5120, 5120, "live", "free", "overflow"),
        ("pinned", 333, 333, "live", "free", "overflow"),
        ("pinned", 4096, -1, "live", "wait", "underflow"),
        ("device", 1001, 1000, "freed", "reuse", "use_after_free"),
        ("device", 5 * MiB, 3 * MiB + 17, "freed", "wait", "use_after_free"),
        ("pinned", 1001, 0, "freed", "trim", "use_after_free"),
        ("pitched", 5120, 77, "freed", "exit", "use_after_free"),
    ],
)
@pytest.mark.parametrize("free", ["wait", "fence"])
def test_one_byte(driver, free, kind, size, offset, state, when, expected):
    quarantine = 0 if when == "reuse" else "256M"
    arguments = "straying", "one_byte", kind, size, offset, state, when
    ending = "exit" if free == "fence" and kind != "pinned" and when in ("free", "reuse") else "raw"
    run = driver.run(*arguments, ending, GUARD="on", QUARANTINE=quarantine, FREE=free)
    (event,) = damage(run)
    assert (event["type"], event["offset"], event["bytes"]) == (expected, offset, 1)
    assert event["block"]["bytes"] == size and event["launches"] == []
    assert event["block"]["where"]["line"] == line(f"MADE {kind}")
    assert (event["first_free"] and event["first_free"]["where"]["line"]) == (
        line("FREED") if state == "freed" else None
    )
    assert f"1 byte at offset {offset} of a block of {size} bytes" in run.stderr


@pytest.mark.parametrize(("size", "offset", "state"), [(99, 99, "live"), (20 * MiB, 5, "freed")])
def test_the_kernel_is_named(driver, size, offset, state):
    run = driver.run(
        "straying", "one_byte", "device", size, offset, state, "never", "raw", GUARD="launch"
    )
    ((launch,),) = (event["launches"] for event in damage(run))
    assert (launch["kernel"], launch["where"]["line"]) == ("poke", line("POKED"))
    assert "written by          poke" in run.stderr


@pytest.mark.parametrize("mode", ["on", "launch"])
def test_the_extent_of_the_damage(driver, mode):
    run = driver.run("straying", "whole_blocks", GUARD=mode)
    assert sorted((event["offset"], event["bytes"]) for event in damage(run)) == [
        (-8, 8),
        (4, 3 * MiB - 4),
        (1000, 92),
    ]
    assert run.report["headline"].startswith("the guard found 3 stray writes")
    assert run.report["totals"]["user_leaked_bytes"] == 1000
    assert "92 bytes at offset 1000" in cupool("report", "--format=html", *run.captures).stdout


def test_a_write_by_the_host_blames_no_kernel(driver):
    (event,) = damage(driver.run("straying", "from_the_host", "pinned", 10, GUARD="launch"))
    assert (event["type"], event["launches"]) == ("overflow", [])


def test_a_graph_that_replays_into_a_freed_block(driver):
    (event,) = damage(driver.run("straying", "from_a_graph", GUARD="launch"))
    assert (event["type"], event["offset"]) == ("use_after_free", 100)
    assert [(each["kernel"], each["where"]["line"]) for each in event["launches"]] == [
        ("a graph", line("REPLAYED"))
    ]


@pytest.mark.alone
def test_kernels_that_run_at_once_are_all_listed(driver):
    (event,) = damage(driver.run("straying", "two_at_once", GUARD="launch"))
    assert [launch["kernel"] for launch in event["launches"]] == ["await", "poke"]


@pytest.mark.parametrize(("mode", "free"), [("on", "wait"), ("on", "fence"), ("launch", "fence")])
@pytest.mark.parametrize("quarantine", [0, "4M"])
def test_a_correct_program_has_no_finding(driver, mode, free, quarantine):
    run = driver.run("straying", "correct", GUARD=mode, FREE=free, QUARANTINE=quarantine)
    assert (damage(run), run.capture["notices"]) == ([], [])


@pytest.mark.alone
def test_behind_a_fence_the_host_does_not_wait(driver):
    run = driver.run("straying", "ahead_of_the_gpu", **FENCED)
    assert damage(run) == []


@pytest.mark.parametrize("rounds", [3, 9000])  # more than the scanner has room for
def test_damage_that_is_read_late_keeps_its_block(driver, rounds):
    run = driver.run("straying", "in_later_lives", rounds, **FENCED)
    past, stale = sorted(damage(run), key=lambda event: event["type"])
    assert (past["type"], past["offset"], past["call"]) == ("overflow", 901, "cuMemFree_v2")
    assert (stale["type"], stale["offset"]) == ("use_after_free", 3)
    assert [each["block"]["where"]["line"] for each in (past, stale)] == [
        line("SPOILT"),
        line("STALE"),
    ]
    assert stale["first_free"]["where"]["line"] == line("GONE")


@pytest.mark.alone
@pytest.mark.parametrize(
    "case",
    [
        "copies_from_outside together",
        "work_in_another_context allocate",
        "work_in_another_context capture",
        "an_unrelated_wait",
    ],
)
def test_others_go_on_safely_beside_a_fence(driver, case):
    assert damage(driver.run("fenced", *case.split(), **FENCED)) == []


def test_a_fence_is_waited_out_while_its_context_may_be_ending(sim):
    assert damage(sim.run("fenced", "copies_from_outside", "closing", **FENCED)) == []


@pytest.mark.parametrize("kind", ["device", "pinned"])
def test_a_write_from_another_context_blames_no_kernel(sim, kind):
    run = sim.run("straying", "from_a_peer", kind, 100, GUARD="launch", env={"CUSIM_DEVICES": 2})
    assert [(event["offset"], event["launches"]) for event in damage(run)] == [(100, [])]


def test_paint_that_was_put_off_does_not_spoil_a_capture(driver):
    (event,) = damage(driver.run("straying", "from_a_graph", GUARD="on", FREE="fence"))
    assert (event["type"], event["offset"]) == ("use_after_free", 100)


@pytest.mark.parametrize("short", [{"LIMIT": "64M"}, {"env": {"CUSIM_MEMORY": "64M"}}])
def test_the_quarantine_gives_way(sim, short):
    sim.run("straying", "short_of_memory", GUARD="on", MAX_CACHED="100%", **short)


def test_sharing_needs_no_zone_before(driver):
    refused = driver.run("straying", "sharing", GUARD="on")
    assert refused.stdout == "NOT_SUPPORTED\n" and "GUARD_BEFORE=0" in refused.stderr
    assert driver.run("straying", "sharing", GUARD="on", GUARD_BEFORE=0).stdout == "SUCCESS\n"


@pytest.mark.parametrize(("offset", "status"), [(99, 0), (100, 23)])
def test_a_stray_write_fails_the_check(sim, offset, status):
    program = PROGRAMS / "straying", "one_byte", "device", 100, offset, "live", "free", "raw"
    sim.run(COMMAND, "check", "--guard", *program, preload=False, status=status)


def test_the_guard_needs_the_pool_and_the_tracker(sim):
    run = sim.run("straying", "sharing", GUARD="on", MODE="track")
    assert run.stdout == "SUCCESS\n" and "it needs CUPOOL_MODE=full" in run.stderr
    assert cupool("run", "--guard", "--mode=pool", "true").returncode == 2
