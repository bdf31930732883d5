"""The library and `cupool replay` run one policy, so a trace replays as it ran."""

import json
import random

import pytest
from harness import MiB, cupool


def run_and_replay(driver, *scenario, **settings):
    run = driver.run("replayed", *scenario, TRACE="trace.csv", DECAY="off", **settings)
    flags = [f"--{name.lower().replace('_', '-')}={value}" for name, value in settings.items()]
    memory = run.capture["devices"][0]["total_bytes"]
    done = cupool(
        "replay",
        "--format=json",
        "--decay=off",
        f"--memory={memory}",
        *flags,
        "trace.csv",
        cwd=run.folder,
    )
    replayed = json.loads(done.stdout)
    totals, (figures,) = run.capture["totals"], replayed["passes"]
    assert (figures["hits"], figures["driver_allocs"], figures["evicted"]) == (
        totals["hits"],
        totals["misses"],
        run.capture["pool"]["evicted"],
    )
    if not replayed["unpooled_rows"]:
        assert replayed["peak_reserved_bytes"] == totals["peak_reserved_bytes"]
    return totals


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_under_random_settings(sim, seed):
    choose = random.Random(seed).choice
    settings = {
        "LIMIT": ["none", "60M", "150M"][seed % 3],
        "MAX_SLACK": ["0", "3M", "1%", "100K"][seed % 4],
        "MAX_CACHED": choose(["auto", "8M", "40M"]),
        "MAX_CACHED_HOST": choose(["4M", "1G"]),
    }
    assert run_and_replay(sim, "at_random", seed, **settings)["hits"] > 100


def test_idle_blocks_stay_within_the_limit(driver):
    totals = run_and_replay(driver, "two_sizes", LIMIT="64M")
    assert totals["peak_reserved_bytes"] == 60 * MiB


def test_no_slack_reserves_no_more_than_the_default(driver):
    default = run_and_replay(driver, "rounds_of_small_blocks")
    tight = run_and_replay(driver, "rounds_of_small_blocks", MAX_SLACK="0")
    assert tight["peak_reserved_bytes"] <= default["peak_reserved_bytes"]


def test_a_frameworks_blocks_replay_as_they_ran(sim):
    assert run_and_replay(sim, "framework_gives_and_takes")["hits"] == 17


def test_one_context_does_not_starve_another(driver):
    assert run_and_replay(driver, "one_context_fills_the_cap", MAX_CACHED="64M")["hits"] == 99
