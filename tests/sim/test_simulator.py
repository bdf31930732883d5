"""The simulated driver on its own, with no preload."""

import os
import re
import subprocess

import pytest
from harness import ROOT, SIMULATOR

CANNOT_PIN = 77
NEEDS_PINS = "range remapped while registered"


def can_pin(runner):
    return runner.bare("sim_checks", "old_pages", status=None).status != CANNOT_PIN


@pytest.mark.alone
def test_contract(driver):
    expected = (ROOT / "tests/contract/contract.txt").read_text().splitlines()
    groups = [line.removeprefix("== ") for line in expected if line.startswith("== ")]
    printed = driver.bare("contract", *groups).stdout.splitlines()
    if driver.simulated and not can_pin(driver):
        expected, printed = (
            [line for line in lines if not line.startswith(NEEDS_PINS)]
            for lines in (expected, printed)
        )
    assert printed == expected


@pytest.mark.parametrize(
    "check",
    [
        "arrays",
        "blocking_callback",
        "capacity",
        "crowd",
        "exporter",
        "faults",
        "graphs",
        "green_context",
        "illegal_address",
        "laziness",
        "lookup",
        "pools",
        "racing_waits",
        "refusals",
        "stream_order",
        "threads",
        "virtual_memory",
    ],
)
def test_model(sim, check):
    assert sim.bare("sim_checks", check).stderr == ""


@pytest.mark.parametrize(
    ("check", "env"),
    [
        ("capacity", {"CUSIM_MEMORY": "16 MiB"}),
        ("peers", {"CUSIM_DEVICES": 2}),
        ("old_driver", {"CUSIM_VERSION": 12040}),
    ],
)
def test_settings(sim, check, env):
    assert sim.bare("sim_checks", check, env=env).stderr == ""


def test_registered_memory_keeps_its_old_pages(sim):
    run = sim.bare("sim_checks", "old_pages", status=None)
    if run.status == CANNOT_PIN:
        pytest.skip("this kernel does not let io_uring pin pages")
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.parametrize(
    ("faults", "results"),
    [
        ("cuCtxSynchronize:2:719", "0 719 0 0"),
        ("cuMemFree_v2:1:1,cuCtxSynchronize:2:2:2", "0 2 2 0"),
        ("*:7:999:-1", "0 0 999 999"),
    ],
)
def test_faults_from_the_environment(sim, faults, results):
    run = sim.bare("sim_checks", "print_results", env={"CUSIM_FAIL": faults})
    assert run.stdout.strip() == results


def test_shuts_down_before_earlier_exit_handlers(sim):
    assert sim.bare("sim_checks", "print_results_at_exit").stdout == "4 4"


def test_calls_are_written_at_exit(sim):
    run = sim.bare("sim_checks", "print_results", env={"CUSIM_CALLS": "calls"})
    calls = dict(line.split() for line in (run.folder / "calls").read_text().splitlines())
    assert (calls["cuInit"], calls["cuCtxSynchronize"], len(calls)) == ("1", "4", 5)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("CUSIM_MEMORY", "12 apples", "CUSIM_MEMORY"),
        ("CUSIM_DEVICES", "17", "CUSIM_DEVICES"),
        ("CUSIM_FAIL", "cuInit:1", "CUSIM_FAIL"),
        ("CUSIM_FAIL", "cuMemAlloc:1:2", "no such function: cuMemAlloc"),
    ],
)
def test_a_bad_setting_stops_the_program(sim, name, value, complaint):
    run = sim.bare("sim_checks", "print_results", env={name: value}, status=None)
    assert run.status != 0
    assert complaint in run.stderr


def test_exports_all_that_the_library_knows():
    def listed(path):
        return set(
            re.findall(r"^(?:FUNCTION|HOOK|CALL)\((cu\w+)", (ROOT / path).read_text(), re.MULTILINE)
        )

    symbols = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", SIMULATOR / "libcuda.so.1"], text=True
    )
    exported = set(re.findall(r" T (cu[A-Z]\w+)", symbols))
    assert exported == listed("tests/sim/functions.def")
    assert listed("shim/cuda/driver_functions.def") - exported == set()


def test_serves_nvidias_python_bindings(sim):
    pytest.importorskip("cuda.bindings")
    if os.environ.get("TEST_RUNTIME"):
        pytest.skip("a sanitized driver does not load into a plain Python")
    run = sim.python("tests/sim/checks/bindings_client.py", preload=False)
    assert run.stdout == "xxxx True\n"
