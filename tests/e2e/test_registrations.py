"""The registration cache and its guards."""

import os

import pytest


@pytest.fixture
def cached(driver):
    """Runs a scenario with the cache on, where that can show anything."""

    def run(scenario, room="64M"):
        return driver.run("registering", scenario, MAX_CACHED_REGISTERED=room, DECAY="off")

    if obstacle := run("obstacle").stdout:
        pytest.skip(obstacle)
    return run


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "scenario",
    [
        "hits",
        "free_and_malloc",
        "raw_munmap",
        "discard",
        "discard_while_registered",
        "map_fixed",
        "move_away",
        "grow_by_realloc",
        "forked",
        "shared_page",
        "slow_watcher",
        "shared_memory",
        "copy_across_the_end",
        "source_overwritten",
        "plain_copy_after_unmap",
    ],
)
def test_copies_read_the_programs_pages(cached, scenario):
    cached(scenario)


def test_on_one_cpu(cached):
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        cached("one_cpu")
    finally:
        os.sched_setaffinity(0, cpus)


def test_the_cap(cached):
    cached("cap", room="600K")


def test_without_userfaultfd_nothing_is_cached_and_the_report_says_why(driver):
    run = driver.run("registering", "refused", MAX_CACHED_REGISTERED="64M")
    assert (run.report["totals"]["allocs"], run.report["totals"]["hits"]) == (51, 0)
    assert "userfaultfd" in run.stderr


def test_it_is_off_by_default(driver):
    run = driver.run("registering", "repeats")
    (site,) = (site for site in run.capture["sites"] if site["kind"] == "registered")
    assert (site["allocs"], site["hits"], site["repeats"]) == (50, 0, 49)
