"""Reuse never changes a result."""

import shutil

import pytest
from harness import LIBRARY, MiB

sanitize = pytest.mark.sanitize


@sanitize
@pytest.mark.parametrize("free", ["wait", "fence"])
@pytest.mark.parametrize(
    "scenario", ["slow_kernel", "captures_race_frees", "every_end_of_a_capture"]
)
def test_streams(driver, scenario, free):
    driver.run("safety", scenario, FREE=free)


@sanitize
def test_decay_spoils_no_capture_in_another_context(sim):
    sim.run("safety", "capture_beside_an_idle_check", DECAY="20ms")


@sanitize
@pytest.mark.parametrize("scenario", ["shared_waits", "exported_blocks", "green_context"])
def test_sharing(driver, scenario):
    driver.run("safety", scenario, DECAY="off")


@pytest.mark.parametrize("scenario", ["slow_kernel", "shared_waits"])
def test_waits_on_a_cuda_12_driver(sim, scenario):
    sim.run("safety", scenario, env={"CUSIM_VERSION": 12000})


def test_the_fence_does_not_block_the_host(driver):
    assert (
        driver.run("safety", "which_frees_wait", FREE="fence").stdout == "device: no\nhost: yes\n"
    )
    driver.run("safety", "export_waits_out_fence", FREE="fence")


@pytest.mark.parametrize("guard", ["off", "on"])
def test_another_contexts_copy_waits_out_the_fence(driver, guard):
    run = driver.run("safety", "copy_from_another_context", FREE="fence", GUARD=guard, QUARANTINE=0)
    assert run.capture["events"] == []


def test_an_old_driver_waits_in_place_of_the_fence(sim):
    run = sim.run("safety", "which_frees_wait", FREE="fence", env={"CUSIM_VERSION": 12040})
    assert run.stdout == "device: yes\nhost: yes\n"
    assert run.stderr.count("12.5") == 1


@sanitize
@pytest.mark.parametrize(
    ("scenario", "decay"),
    [
        ("devices_are_apart", "off"),
        ("peer_copies", "off"),
        ("peer_access", "20ms"),
        ("capture_beside_a_wait", "off"),
    ],
)
def test_several_devices(sim, scenario, decay):
    sim.run("safety", scenario, DECAY=decay, env={"CUSIM_DEVICES": 2})


@sanitize
def test_blocks_die_with_their_context(driver):
    rounds = 100 if driver.simulated else 5  # a real context takes a good part of a second
    run = driver.run("safety", "contexts_come_and_go", rounds)
    assert run.report["totals"]["leaked_bytes"] == (rounds + 1) * 3 * MiB
    assert sum(site["reclaimed_blocks"] for site in run.capture["sites"]) == rounds
    assert "reclaimed by teardown" in run.stderr


@pytest.mark.parametrize(
    ("fill", "first", "second"), [("none", 0, 7), ("zero", 0, 0), ("poison", 255, 255)]
)
def test_what_a_new_block_holds(driver, fill, first, second):
    run = driver.run("safety", "contents", FILL=fill)
    assert run.stdout == f"{first} {first}\n{second} {second}\n"


def test_a_forked_child_leaves_the_report_to_its_parent(driver):
    run = driver.run("safety", "fork_while_allocating")
    assert run.capture["complete"]
    assert run.stderr.count("cupool:") == 1


def test_what_destructors_free_is_no_leak(driver):
    run = driver.run("statics", "freed_by_destructors", status=7, env={"PLUGIN_OWNS_A_BLOCK": 1})
    totals = run.report["totals"]
    assert (run.stdout, totals["allocs"], totals["leaked_blocks"]) == ("done\n", 13, 0)


def test_a_free_after_the_drivers_shutdown_is_no_leak(sim):
    sim.run("statics", "after_driver_shutdown", LEAK_EXIT_CODE=23, env={"PLUGIN_OWNS_A_BLOCK": 1})


def test_threads_meet_no_errors_during_the_report(sim, tmp_path):
    for folder in "lib", "bin":
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/cupool").write_text("#!/bin/sh\nsleep 0.6\n")
    (tmp_path / "bin/cupool").chmod(0o755)
    library = shutil.copy(LIBRARY, tmp_path / "lib")
    sim.run("statics", "thread_outlives_main", env={"LD_PRELOAD": library})


def test_the_programs_own_handler_keeps_working(sim):
    sim.run("statics", "own_handler", SIGNAL="ALRM", timeout=20)
