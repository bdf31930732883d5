"""The library's memory grows with callsites and live blocks, up to a limit, and never with time."""

import pytest
from stress.scale import TIMEOUT, scaled

MAX_STACKS = 1 << 18


@pytest.mark.slow
def test_past_the_limit_on_callsites_the_totals_stay_exact(sim):
    count = MAX_STACKS + 5000
    leaks = len(range(0, count, 1000))
    run = sim.run("endurance", "callsites", count, INTERVAL="off")
    capture = run.capture
    run.captures[0].unlink()  # it is large
    expected = {"allocs": count, "frees": count - leaks, "leaked_bytes": 100 * leaks}
    assert {name: capture["totals"][name] for name in expected} == expected
    assert sum(site["allocs"] for site in capture["sites"]) == count
    assert sum(site["live_blocks"] for site in capture["sites"]) == leaks
    (other,) = (site for site in capture["sites"] if site["stack"] == 0)
    assert other["allocs"] >= 5000
    assert len(capture["stacks"]) <= MAX_STACKS
    assert "No report" not in run.stderr


@pytest.mark.slow
def test_memory_stays_flat(sim):
    calls = scaled(4_000_000, 100_000_000)
    settings = {"MAX_CACHED_REGISTERED": "1M", "DECAY": "50ms", "INTERVAL": "100ms"}
    run = sim.run("endurance", "calls", calls, timeout=TIMEOUT, **settings)
    resident_kib = [int(line) for line in run.stdout.split()]
    print("resident KiB after each tenth:", resident_kib)
    assert run.capture["totals"]["allocs"] > calls // 2
    assert resident_kib[-1] - resident_kib[2] < 512
