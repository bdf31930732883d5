"""Races and passing failures inside the library: see programs/races.c."""

import pytest

sanitize = pytest.mark.sanitize


@sanitize
def test_two_threads_that_retain_a_context_leak_nothing(sim):
    sim.run("races", "retained_twice_at_once", FILL="zero", env={"CUSIM_DEVICES": 2})


@sanitize
def test_nothing_is_cached_between_a_flush_and_its_retry(sim):
    sim.run("races", "freed_during_a_flush", DECAY="off")


def test_a_fork_leaves_the_loaders_list_unlocked(sim):
    sim.run("races", "fork_during_a_stack_walk")


def test_the_library_lets_go_of_the_driver_before_it_shuts_down(sim):
    sim.run("races", "upkeep_at_exit", DECAY="10ms")


@pytest.mark.parametrize("error", [2, 304, 999])
def test_caching_goes_on_after_a_passing_error(sim, error):
    run = sim.run("races", "one_wait_fails", error)
    assert (run.stdout, run.report["notices"]) == ("9\n", [])


@pytest.mark.parametrize("mode", ["full", "pool"])
def test_a_sticky_error_gets_a_notice(driver, mode):
    assert driver.run("races", "a_kernel_fails", MODE=mode).stderr.count("sticky error") == 1
