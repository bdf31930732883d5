"""UCX, from its wheel, in both of its hook modes. TEST_UCX names the folder of its libraries."""

import os

import pytest
from harness import line_of

UCX = os.environ.get("TEST_UCX")
pytestmark = pytest.mark.skipif(not UCX, reason="TEST_UCX is not set")


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize(("mode", "seen"), [("bistro", 1), ("reloc", 5)])
def test_both_see_every_call(driver, mode, seen, linked):
    """Below the pool UCX sees the real calls, and above it the program's."""
    env = {"UCX_MEM_CUDA_HOOK_MODE": mode}
    if linked:
        env["LD_PRELOAD"] = f"{driver.environment()['LD_PRELOAD']} {UCX}/libucs.so.0"
    run = driver.run("ucx", "events", UCX, env=env, DECAY="off")
    assert run.stdout == f"{seen} allocations, {seen} frees\n"
    assert (run.report["totals"]["allocs"], run.report["totals"]["hits"]) == (6, 4)
    (leak,) = (site for site in run.report["sites"] if site["verdict"] == "leaked")
    assert leak["where"]["line"] == line_of("tests/programs/ucx.c", "/* LEAKED */")


def test_a_context_starts_without_complaint(driver):
    env = {"UCX_TLS": "self,cuda_copy"}
    printed = [
        driver.run("ucx", "context", UCX, preload=preload, env=env).stdout.count("UCX")
        for preload in (False, True)
    ]
    assert printed[1] == printed[0]
