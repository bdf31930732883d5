"""The cache's policy and options, as a program sees them."""

import pytest
from harness import PROGRAMS, json_report

pytestmark = pytest.mark.sanitize

SMALL_DEVICE = {"CUSIM_MEMORY": "1G", "CUSIM_DEVICES": 2}


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("reuse", {}),
        ("reuse", {"MODE": "pool"}),
        ("best_fit", {}),
        ("pinned_flags", {}),
        ("pinned_rounds", {}),
        ("slack", {"MAX_SLACK": "10M"}),
        ("no_slack", {"MAX_SLACK": "0"}),
        ("limit", {"LIMIT": "64M"}),
        ("limit", {"LIMIT": "64M", "MODE": "track"}),
    ],
)
def test_policy(driver, scenario, settings):
    driver.run("pooling", scenario, DECAY="off", **settings)


@pytest.mark.parametrize(
    ("settings", "idle_mib"),
    [
        ({}, "48 48"),
        ({"MAX_CACHED": "10 MiB"}, "8 48"),
        ({"MAX_CACHED_HOST": "20m"}, "48 20"),
        ({"MAX_CACHED": "0", "MAX_CACHED_HOST": "0"}, "0 0"),
        ({"MAX_BLOCK": "4M"}, "32 32"),
        ({"MODE": "track"}, "0 0"),
    ],
)
def test_caps(driver, settings, idle_mib):
    run = driver.run("pooling", "idle_after_frees", DECAY="off", **settings)
    assert run.stdout.strip() == idle_mib


@pytest.mark.parametrize("memory", ["2G", "80G"])
def test_the_automatic_cap(sim, memory):
    sim.run("pooling", "automatic_cap", env={"CUSIM_MEMORY": memory})


@pytest.mark.parametrize("scenario", ["decay", "no_decay_while_busy"])
def test_idle_blocks_decay(driver, scenario):
    assert driver.run("pooling", scenario, DECAY="200ms").capture["pool"]["decayed"] > 0


def test_blocks_decay_with_nccl_and_several_devices(sim):
    preload = sim.environment()["LD_PRELOAD"] + f" {PROGRAMS / 'libnccl_namesake.so'}"
    sim.run("pooling", "decay", DECAY="50ms", env={"LD_PRELOAD": preload, "CUSIM_DEVICES": 2})


def test_on_an_old_driver_blocks_decay_inside_frees(sim):
    sim.run("pooling", "decay_in_frees", DECAY="50ms", env={"CUSIM_VERSION": 12040})


def test_a_signal_empties_the_cache_and_saves(driver):
    settings = {"SIGNAL": "USR2", "DECAY": "off", "INTERVAL": "off"}
    run = driver.run("pooling", "signal_flushes", status=-9, **settings)
    assert (run.capture["reason"], run.capture["pool"]["flushed"]) == ("signal", 2)


def test_the_c_interface(driver):
    run = driver.run("pooling", "interface", DECAY="off")
    moment = json_report(run.folder / "moment.json")
    assert (moment["complete"], moment["totals"]["leaked_bytes"]) == (False, 1000)


@pytest.mark.parametrize(
    "taker",
    [
        "device",
        "pitched",
        "async",
        "virtual",
        "array",
        "context",
        "module",
        "stream",
        "graph",
        "launch",
        "pinned",
    ],
)
def test_every_call_that_takes_memory_flushes(sim, taker):
    sim.run("scarcity", "flush_for", taker, DECAY="off", env=SMALL_DEVICE)


@pytest.mark.parametrize(
    "scenario",
    [
        "flush_during_capture",
        "exact_size_last",
        "real_failure_is_passed_on",
        "headroom",
        "rival_needs_room",
        "scattered_small_blocks",
        "stream_of_another_device",
    ],
)
def test_a_crowded_device(sim, scenario):
    sim.run("scarcity", scenario, DECAY="off", env=SMALL_DEVICE)


@pytest.mark.alone
def test_most_of_the_device_can_be_taken_again(driver):
    driver.run("scarcity", "most_of_the_device", DECAY="off")
