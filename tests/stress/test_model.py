"""Random programs print the same bare and preloaded, and are counted right: see model/."""

import json
import re

import pytest
from harness import ROOT
from stress.scale import TIMEOUT, scaled

STEPS = scaled(3000, 30_000)
SEEDS = scaled(1, 20)

MACHINES = {
    "roomy": {"CUSIM_VERSION": 13050},
    "small": {"CUSIM_MEMORY": "192M", "CUSIM_VERSION": 13050},
    "two devices": {"CUSIM_MEMORY": "192M", "CUSIM_DEVICES": 2},
    "CUDA 12.4": {"CUSIM_MEMORY": "1G", "CUSIM_VERSION": 12040},
}
SETTINGS = {
    "default": {},
    "track": {"MODE": "track"},
    "pool": {"MODE": "pool"},
    "greedy": {"MAX_CACHED": "100%", "DECAY": "off", "MAX_CACHED_REGISTERED": "1M"},
    "fence": {"FREE": "fence", "MAX_CACHED_REGISTERED": "40K", "TRACE": "trace.csv"},
    "restless": {"DECAY": "1ms", "INTERVAL": "20ms", "MAX_CACHED_REGISTERED": "1M"},
    "tight": {"MAX_CACHED": "3M", "MAX_BLOCK": "2M", "MAX_SLACK": 0, "LIMIT": "90%"},
    "guarded": {"GUARD": "on", "GUARD_BEFORE": 0, "QUARANTINE": "3M"},
    "guarded fence": {"GUARD": "on", "GUARD_BEFORE": 0, "QUARANTINE": 0, "FREE": "fence"},
    "filled": {"FILL": "poison", "STACK_DEPTH": 2},
}
QUICK = {("small", "greedy"), ("two devices", "default"), ("roomy", "fence"), ("small", "restless")}

CASES = [
    pytest.param(
        machine,
        settings,
        100 * row + 10_000 * column,
        id=f"{machine}-{settings}",
        marks=pytest.mark.sanitize if (machine, settings) in QUICK else pytest.mark.slow,
    )
    for row, machine in enumerate(MACHINES)
    for column, settings in enumerate(SETTINGS)
    if "guarded" not in settings or machine == "roomy"  # red zones take memory
]


def assert_same_lines(bare, preloaded):
    """pytest's own comparison of texts this long takes minutes."""
    for number, (expected, seen) in enumerate(zip(bare, preloaded)):
        assert seen == expected, "\n".join(bare[max(0, number - 12) : number])
    assert len(preloaded) == len(bare)


@pytest.mark.parametrize(("machine", "settings", "first_seed"), CASES)
def test_the_program_cannot_tell(sim, machine, settings, first_seed):
    for seed in range(first_seed, first_seed + SEEDS):
        keywords = {"env": MACHINES[machine], "timeout": TIMEOUT}
        bare = sim.bare("model", "run", seed, STEPS, **keywords).stdout.splitlines()
        run = sim.run(
            "model", "run", seed, STEPS, status=None, LOG="none", **keywords, **SETTINGS[settings]
        )
        assert_same_lines(bare, run.stdout.splitlines())
        assert (run.status, run.stderr) == (0, "")
        if settings == "pool":
            continue
        counted, totals = json.loads(bare[-1]), run.report["totals"]
        assert {name: totals[name] for name in counted} == counted
        assert not any(event["error"] == "" for event in run.report["events"])
        assert (totals["hits"] > 0) == (settings != "track")


def test_the_model_makes_every_hooked_call(sim):
    env = {"CUSIM_CALLS": "calls", "CUSIM_DEVICES": 2}
    run = sim.bare("model", "run", 1, 12_000, env=env)
    table = (ROOT / "shim/cuda/driver_functions.def").read_text()
    hooked = set(re.findall(r"^HOOK\((\w+)\)", table, re.MULTILINE))
    assert len(hooked) > 100
    assert hooked - set((run.folder / "calls").read_text().split()) == set()
