"""Managed blocks and the default stream-ordered pool: see reusing.c."""

import pytest
from harness import GiB

pytestmark = [pytest.mark.sanitize, pytest.mark.alone]


@pytest.mark.parametrize(
    ("settings", "cached"), [({}, True), ({"FILL": "poison"}, True), ({"MODE": "track"}, False)]
)
def test_a_reused_managed_block_is_like_new(driver, settings, cached):
    sites = driver.run("reusing", "managed_on_the_gpu", **settings).report["sites"]
    assert (sum(site["hits"] for site in sites if site["kind"] == "managed") > 0) == cached


def test_other_managed_blocks_are_really_freed(driver):
    driver.run("reusing", "managed_in_other_ways")


def test_a_block_that_is_not_cleared_in_time_is_not_used(sim):
    sim.run("reusing", "managed_not_cleared")


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        (["pool_looks_the_same"], {}),
        (["pool_within_the_cap"], {"MAX_CACHED": "64M"}),
        (["pool_within_the_cap"], {"MODE": "track"}),
        (["pool_decays"], {"DECAY": "300ms"}),
        (["pool_tuned", 0], {}),
        (["pool_tuned", 0, "late"], {}),
        (["pool_tuned", GiB], {}),
        (["pool_tuned", GiB, "late"], {}),
    ],
)
def test_the_default_pool(driver, arguments, settings):
    driver.run("reusing", *arguments, **settings)
