"""Blocks inside other pools: see programs/tensors.c."""

import csv
import io

import pytest
from harness import MiB, cupool, json_report, line_of

pytestmark = pytest.mark.sanitize


def line(marker):
    return line_of("tests/programs/tensors.c", f"/* {marker} */")


def parts(account):
    return {(part["type"], part["pool"]): part for part in account["parts"]}


def test_growth_is_put_on_the_line_that_holds_it(driver):
    run = driver.run("tensors", "training", "keep", LEAK_EXIT_CODE=23, status=23)
    tensors = {site["where"]["line"]: site for site in run.report["tensors"]}
    assert {number: site["verdict"] for number, site in tensors.items()} == {
        line("KEPT"): "growing",
        line("WEIGHTS"): "held",
        line("INNOCENT"): "freed",
    }
    kept = tensors[line("KEPT")]
    assert (kept["pool"], kept["growth_bytes"], kept["allocs"]) == ("PyTorch", 400 * MiB, 100)
    assert kept["sizes"] == [{"le": 4 * MiB, "count": 100}]
    assert run.stderr.index(f"tensors.c:{line('KEPT')}") == run.stderr.index("tensors.c:")
    assert [site["growing"] for site in run.report["sites"]] == [False] * len(run.report["sites"])
    totals = run.report["totals"]
    assert totals["allocs"] == sum(site["allocs"] for site in run.report["sites"]) == 9


def test_no_view_counts_a_byte_twice(sim):
    (capture,) = sim.run("tensors", "training", "keep").captures
    folded = cupool("report", "--format=folded", capture).stdout.splitlines()
    rows = csv.DictReader(io.StringIO(cupool("report", "--format=csv", capture).stdout))
    assert sum(int(row.split()[-1]) for row in folded) == 410 * MiB
    assert sum(int(row["leaked_bytes"]) for row in rows) == 410 * MiB
    (account,) = json_report(capture)["accounts"]
    sizes = {key: part["bytes"] for key, part in parts(account).items()}
    assert sizes[("tensors", "PyTorch")] == 408 * MiB
    assert sizes[("unused", "PyTorch")] == (8 * 64 - 408) * MiB
    assert sum(sizes.values()) - sizes[("rest", None)] == account["live_bytes"]


@pytest.mark.parametrize("mode", ["off", "pool"])
def test_the_profiler_hears_everything_in_any_mode(sim, mode):
    sim.run("tensors", "training", MODE=mode)


def test_with_tensors_off_no_line_is_blamed(sim):
    run = sim.run("tensors", "training", "keep", TENSORS="off")
    assert run.report["tensors"] == []
    assert f"tensors.c:{line('INNOCENT')}" not in run.stderr
    assert "cannot see inside this pool" in run.stderr
    assert "Without CUPOOL_TENSORS=off" in " ".join(run.stderr.split())


def test_a_fatal_out_of_memory_gets_the_account(driver):
    run = driver.run("tensors", "runs_out", 1, LIMIT="256M", status=1)
    (event,) = run.report["events"]
    assert (event["count"], event["bytes"], event["survived"]) == (2, 16 * MiB, False)
    message = " ".join(run.stderr[run.stderr.index("out of memory") :].split())
    assert (
        f"208 MiB in tensors of PyTorch 208 MiB step programs/tensors.c:{line('KEPT')}" in message
    )
    assert "48 MiB unused in the pool of PyTorch" in message


def test_one_that_is_survived_gets_one_line(sim):
    run = sim.run("tensors", "runs_out", 0, LIMIT="256M")
    (entry,) = (row for row in run.stderr.splitlines() if "out of memory" in row)
    assert "survived" in entry


def test_the_lines_that_pin_half_empty_blocks(sim):
    (account,) = sim.run("tensors", "half_empty").report["accounts"]
    (pin,) = parts(account)[("unused", "PyTorch")]["lines"]
    assert (pin["where"]["line"], pin["bytes"]) == (line("PINS"), 3 * 63 * MiB)


def test_a_pool_of_the_programs_own(driver):
    report = json_report(driver.run("tensors", "own_pool").folder / "now.json")
    mine, other = report["tensors"]
    assert (mine["pool"], mine["where"]["line"]) == ("mine", line("TRACKED"))
    assert (mine["allocs"], mine["frees"], mine["live_bytes"]) == (10, 1, 9000)
    assert (other["pool"], other["live_bytes"]) == ("other", 24)
    assert report["totals"]["leaked_bytes"] == 64 * MiB
    (account,) = report["accounts"]
    assert sum(part["bytes"] for part in account["parts"] if part["pool"]) == 64 * MiB
