"""What recent drivers add, and what later ones may: see programs/newer.c."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT

FUTURE = {"CUSIM_VERSION": 14000}
CONCERNS_US = re.compile(r"CUstream\b|CUcontext|CUgreenCtx|CUdeviceptr|void ?\*|CUDA_MEM(CPY|SET)")


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "scenario", ["green_context_ends_the_primary", "green_context_ends_its_capture"]
)
def test_green_contexts(driver, scenario):
    driver.run("newer", scenario, DECAY="off")


@pytest.mark.parametrize("scenario", ["checkpoint", "locality_domain"])
def test_accounts(sim, scenario):
    sim.run("newer", scenario, DECAY="off", env={"CUSIM_DEVICES": 2})


def test_a_pool_on_the_host_is_not_the_devices(driver):
    driver.run("newer", "host_pool", LIMIT="1M")


@pytest.mark.parametrize("route", ["dlsym", "resolver"])
def test_calling_an_unknown_function_ends_caching(sim, route):
    run = sim.run("newer", "future_function", route, env=FUTURE, DECAY="off")
    (notice,) = run.report["notices"]
    assert "cuStreamBeginFutureCapture" in notice


def test_linking_to_an_unknown_function_ends_caching(sim):
    preload = f"{sim.environment()['LD_PRELOAD']} {PROGRAMS / 'libfuture.so'}"
    run = sim.run("newer", "future_import", env={**FUTURE, "LD_PRELOAD": preload})
    assert len(run.report["notices"]) == 1


def test_a_newer_driver_alone_changes_nothing(sim):
    run = sim.run("routes", "second_resolver", PROGRAMS / "libplugin.so", env=FUTURE)
    assert (run.report["totals"]["hits"], run.report["notices"]) == (1, [])


def header_folder():
    """The build's, or the one that TEST_CUDA_HEADER names."""
    if folder := os.environ.get("TEST_CUDA_HEADER"):
        return folder
    note = BUILD / "tests/cuda_include_dir"
    if not note.exists():
        pytest.skip("the build was made elsewhere")
    return note.read_text()


def test_every_function_of_the_header_is_accounted_for():
    header = subprocess.check_output(
        [
            "cc",
            "-E",
            "-P",
            "-D__CUDA_API_VERSION_INTERNAL",
            "-DCUDA_ENABLE_DEPRECATED",
            "-xc",
            Path(header_folder()) / "cuda.h",
        ],
        text=True,
    )
    functions = dict(re.findall(r"CUresult\s+(cu\w+)\s*\(([^;]*)\)\s*;", header))
    table = (ROOT / "shim/cuda/driver_functions.def").read_text()
    hooked = set(re.findall(r"^(?:HOOK|GATE)\((\w+)", table, re.M))
    paragraphs = (ROOT / "shim/cuda/harmless_functions.txt").read_text().split("\n\n")[1:]
    assert all(paragraph.startswith("# ") for paragraph in paragraphs), "each needs its reason"
    harmless = set(re.sub("#.*", "", "\n".join(paragraphs)).split())
    assert len(functions) > 400
    assert hooked & harmless == set()
    assert [
        name
        for name, parameters in functions.items()
        if CONCERNS_US.search(parameters)
        and name not in hooked
        and re.sub("_pt(sz|ds)$", "", name) not in harmless
    ] == []
