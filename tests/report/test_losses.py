"""The report says where time still goes."""

from command.samples import MAIN, site, write_capture
from harness import GiB, MiB, json_report

SECOND = 10**9


def test_the_lines_that_lose_most_get_advice(tmp_path):
    def slow(name, ns, **fields):
        frames = [(name, f"/home/a/{name}.py", 3), MAIN]
        return site(
            frames, MiB, hits=0, driver_allocs=100, driver_alloc_ns=ns, allocs=100, **fields
        )

    sites = [
        slow("step", SECOND // 2, kind="managed"),
        slow("pin", SECOND // 4, kind="pinned"),
        slow("quick", SECOND // 100),
    ]
    copies = [{"stack": 3, "calls": 4, "staged": 0, "bytes": GiB, "ns": SECOND // 2}] * 2
    advice = json_report(write_capture(sites, tmp_path / "c.json", copies=copies))["advice"]
    assert [sentence.split(", in a run of 4 s. ")[0] for sentence in advice] == [
        "Copying 2 GiB of pageable memory, at 2.1 GB/s, took 1 s at quick.py:3",
        "100 allocations of managed memory in the driver took 500 ms at step.py:3",
        "100 allocations of pinned memory in the driver took 250 ms at pin.py:3",
    ]
    assert "pinned buffer" in advice[0] and "reuse the block" in advice[1]
