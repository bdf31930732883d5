"""Kernels write and verify patterns while threads allocate and free: see soak.c."""

import pytest
from stress.scale import TIMEOUT, scaled

MODES = {
    "wait": {},
    "fence": {"FREE": "fence"},
    "registrations": {"MAX_CACHED_REGISTERED": "64M"},
    "guard": {"GUARD": "on", "QUARANTINE": "1M"},
    "guard+fence": {"GUARD": "on", "QUARANTINE": "1M", "FREE": "fence"},
    "fence+registrations": {"FREE": "fence", "MAX_CACHED_REGISTERED": "64M"},
}


@pytest.mark.sanitize
@pytest.mark.alone
@pytest.mark.parametrize("mode", MODES)
def test_no_wrong_byte_and_no_lost_memory(driver, mode):
    count = scaled(10_000, 1_000_000) if driver.simulated else 1_000_000
    count //= 10 if "guard" in mode else 1
    decay = {"DECAY": "100ms", "COPY_THREADS": 3} if driver.simulated else {}
    run = driver.run("soak", "run", count, 4, timeout=TIMEOUT, **decay, **MODES[mode])
    assert run.stdout == "wrong words: 0\nbytes not returned: 0\n"
    totals = run.report["totals"]
    assert totals["allocs"] == totals["frees"] > count
    assert totals["hits"] > (0.5 if "guard" in mode else 0.8) * count and run.report["events"] == []
    if "registrations" in mode:
        if any("userfaultfd" in notice for notice in run.capture["notices"]):
            pytest.skip("this kernel refuses userfaultfd, so registrations were not cached")
        assert any(site["hits"] for site in run.capture["sites"] if site["kind"] == "registered")
