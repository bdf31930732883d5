"""Graphs' memory, imports, and the rest of the device by name: see programs/outside.c."""

import subprocess

import pytest
from harness import PROGRAMS, GiB, MiB, line_of

SOURCE = "tests/programs/outside.c"


def parts(run):
    return {part["type"]: part["bytes"] for part in run.report["accounts"][0]["parts"]}


@pytest.mark.sanitize
def test_a_graphs_memory_leaks_at_its_line(driver):
    run = driver.run("outside", "graph_memory", "nothing", LEAK_EXIT_CODE=23, status=23)
    (site,) = run.report["sites"]
    assert (site["kind"], site["leaked_bytes"], site["leaked_blocks"]) == ("graph", 256 * MiB, 4)
    assert site["where"]["line"] == line_of(SOURCE, "IN A GRAPH")
    assert site["driver_alloc_ns"] == 0 and "in the driver" not in run.stderr  # none was timed


@pytest.mark.parametrize(("freer", "blocks"), [("call", 4), ("graph", 4), ("itself", 0)])
def test_freed_graph_memory_is_no_leak(driver, freer, blocks):
    run = driver.run("outside", "graph_memory", freer, LEAK_EXIT_CODE=23)
    assert (run.report["totals"]["allocs"], run.report["totals"]["frees"]) == (blocks, blocks)
    assert parts(run)["spare_graph"] >= 64 * MiB


def test_an_import_lasts_until_its_last_close(driver, tmp_path):
    with subprocess.Popen(
        [PROGRAMS / "outside", "exporter"],
        env=driver.environment(preload=False),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as exporter:
        (tmp_path / "handles").write_bytes(exporter.stdout.read(3 * 64))
        run = driver.run("outside", "importer", tmp_path / "handles", LIMIT="1M")
    (site,) = run.report["sites"]
    assert (site["kind"], site["allocs"], site["leaked_bytes"]) == ("imported", 3, 8 * MiB)
    assert site["where"]["line"] == line_of(SOURCE, "IMPORTED")


@pytest.mark.alone
def test_a_pools_spare_memory_is_named(driver):
    run = driver.run("outside", "spare_pool")
    assert parts(run)["spare_async"] == GiB
    assert "1 GiB  kept spare by the driver's stream-ordered pools" in run.stderr
    assert "no block explains" not in run.stderr


def test_the_stack_limit_is_named_at_an_out_of_memory(driver):
    run = driver.run("outside", "stack_limit")
    message = run.stderr.split("cupool: ")[1]
    assert parts(run)["stacks"] > 512 * MiB
    assert "by the stack limit" in message
    assert f"outside.c:{line_of(SOURCE, 'THE LIMIT')}" in message


def test_other_processes_are_left_out(sim):
    run = sim.run("outside", "rival")
    assert parts(run)["other_processes"] == 3 * GiB
    assert run.report["devices"][0]["unexplained_growth_bytes"] < 4 * MiB


def test_or_owned_up_to_where_nvml_cannot_tell(sim):
    run = sim.run("outside", "rival", env={"CUSIM_NVML_PID": 2**22 + 1})
    assert "other_processes" not in parts(run)
    assert "or other processes" in " ".join(run.stderr.split())
