"""The library blocks only where the driver would: see programs/waiting.c and two_starts.c."""

import pytest
from harness import PROGRAMS

alone = pytest.mark.alone


@alone
@pytest.mark.sanitize
def test_decay_beside_kernels_that_wait_for_each_other(driver):
    driver.run("waiting", "handshake", 1, DECAY="10ms")


def test_a_launch_cannot_slip_in_before_a_decay(sim):
    sim.run("waiting", "launch_in_the_gap", DECAY="10ms")


@alone
@pytest.mark.parametrize("scenario", ["nearly_full", "more_than_there_is", "release_during_a_free"])
@pytest.mark.parametrize("preload", [False, True])
def test_a_call_returns_while_a_kernel_waits(driver, scenario, preload):
    driver.run("waiting", scenario, preload=preload, DECAY="off")


@alone
def test_a_signals_flush_gives_way_and_comes_later(driver):
    driver.run("waiting", "signal_while_waiting", SIGNAL="USR2", DECAY="off")


@alone
@pytest.mark.parametrize("by_attribute", [[], ["yes"]])
def test_asking_for_a_range_waits_out_the_fence(driver, by_attribute):
    driver.run("waiting", "range_of_a_reused_block", *by_attribute, FREE="fence")


@pytest.mark.parametrize("mode", ["full", "pool"])
def test_a_framework_gets_real_frees_until_it_takes_them_back(driver, mode):
    driver.run("waiting", "framework_empties_its_cache", MODE=mode, DECAY="off")


@pytest.mark.parametrize("handlers", ["atfork", "early_atfork"])
def test_an_allocation_under_a_lock_that_a_fork_takes(driver, handlers):
    driver.run("two_starts", handlers, timeout=30)


def test_the_first_context_while_a_library_loads(sim):
    sim.run("two_starts", "load", PROGRAMS / "libconstructor.so", timeout=30)
