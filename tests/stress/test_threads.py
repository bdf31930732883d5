"""32 threads do all that can race: see crowd.c."""

import json
import os

import pytest
from harness import PROGRAMS
from stress.scale import TIMEOUT, scaled

pytestmark = pytest.mark.sanitize

PLUGIN = PROGRAMS / "stress_plugin.so"
RESTLESS = {"DECAY": "2ms", "INTERVAL": "30ms", "MAX_CACHED_REGISTERED": "1M"}
SETTINGS = {
    "wait": RESTLESS,
    "fence": RESTLESS | {"FREE": "fence", "FILL": "zero", "TRACE": "trace.csv"},
    "two devices": RESTLESS | {"MAX_CACHED": "4M", "env": {"CUSIM_DEVICES": 2}},
    "guard": RESTLESS | {"GUARD": "launch", "QUARANTINE": "1M"},
    "guard and fence": RESTLESS | {"GUARD": "on", "FREE": "fence", "QUARANTINE": "1M"},
    "CUDA 12.8": RESTLESS | {"env": {"CUSIM_VERSION": 12080}},
}


@pytest.mark.parametrize("settings", SETTINGS)
def test_every_block_is_accounted_for(sim, settings):
    milliseconds = scaled(400, 30_000)
    run = sim.run("crowd", "join", milliseconds, PLUGIN, timeout=TIMEOUT, **SETTINGS[settings])
    totals = run.capture["totals"]
    assert run.stdout == ""
    assert totals["allocs"] == totals["frees"] > totals["hits"]
    assert totals["hits"] > 0 or "guard" in settings  # whose blocks can decay in quarantine
    assert totals["invalid_frees"] == totals["failed_frees"] == totals["leaked_bytes"] == 0
    assert run.capture["complete"] and run.capture["events"] == []
    assert json.loads((run.folder / "snapshot.json").read_text())["reason"] == "snapshot"


@pytest.mark.parametrize("settings", SETTINGS)
def test_exit_while_others_allocate(sim, settings, monkeypatch):
    # ThreadSanitizer can deadlock in the fork handlers of a child that is made during the exit.
    if "tsan" in os.environ.get("TEST_RUNTIME", ""):
        monkeypatch.setenv("CROWD_NO_FORKS", "1")
    for _ in range(scaled(3, 100)):
        run = sim.run("crowd", "exit", 60, PLUGIN, status=7, timeout=30, **SETTINGS[settings])
        assert run.stdout == ""
        assert run.capture["complete"]
        assert "crowd.c" in run.stderr
