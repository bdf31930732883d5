"""CUDA C++ programs on the real runtime, Thrust and cuBLAS."""

import re

import pytest
from gpu.support import alarms, hit_rate, launch, marked, place, sites_at

pytestmark = pytest.mark.gpu

each_cudart = pytest.mark.parametrize(
    "program", ["runtime_static", "runtime_shared", "runtime_per_thread"]
)


@each_cudart
def test_a_leak_is_named_by_line_and_bytes(gpu, program):
    run = launch(gpu, "preload", program, "leak")
    source, line = marked("runtime_cases.cu", "the planted leak")
    (site,) = alarms(run)
    assert place(site) == (source, line)
    assert (site["leaked_blocks"], site["leaked_bytes"]) == (3, 3 * 1234567)
    assert f"{source}:{line}" in run.stderr
    assert run.stdout.split() == [str(1 << 20)] * 3


@each_cudart
@pytest.mark.parametrize("free", ["wait", "fence"])
def test_a_slow_kernel_never_writes_to_the_next_owner(gpu, program, free):
    run = launch(gpu, "preload", program, "reuse", FREE=free, LEAK_EXIT_CODE=23)
    assert run.stdout.split() == [str(1 << 20)] * 100
    assert hit_rate(run) >= 0.95


def test_kept_streams_are_counted(gpu):
    run = launch(gpu, "preload", "runtime_static", "streams")
    streams = run.capture["objects"]["streams"]
    assert streams["live"] + streams["reclaimed"] == 2000
    assert "2,000 streams" in run.stderr


def test_a_cublas_handle_each_round_is_growth(gpu):
    run = launch(gpu, "preload", "cublas_handles", "each", LEAK_EXIT_CODE=23, status=23)
    site = sites_at(run, "cublas_handles.cu", "the handle")[0]
    assert site["growing"], run.stderr
    assert any("libcublas" in (frame["module"] or "") for frame in site["frames"])
    assert re.search("libcublas|cuBLAS", run.stderr), run.stderr


def test_one_cublas_handle_is_held_by_the_library(gpu):
    run = launch(gpu, "preload", "cublas_handles", "once", LEAK_EXIT_CODE=23)
    held = {site["verdict"] for site in run.report["sites"] if site["leaked_blocks"]}
    assert held == {"library"}, run.stderr


def test_thrust_temporaries_come_from_the_cache(gpu):
    run = launch(gpu, "preload", "thrust_cases", "scans")
    assert run.stdout == f"{1 << 16}\n"
    (site,) = sites_at(run, "thrust_cases.cu", "the scan")
    assert site["allocs"] == 10000
    assert run.report["totals"]["hits"] == 9999
    assert re.search("10,?000", run.stderr), run.stderr
    assert run.report["totals"]["saved_ns"] == 0  # one small miss is no basis for an estimate


def test_vectors_that_outlive_main(gpu):
    run = launch(gpu, "preload", "thrust_cases", "statics", status=7)
    assert run.stdout == "3\n"
    (site,) = sites_at(run, "thrust_cases.cu", "the early static")
    assert site["leaked_blocks"] == 1  # its free never reaches the driver
    (site,) = sites_at(run, "thrust_cases.cu", "the late static")
    assert site["verdict"] == "freed"
    assert run.report["totals"]["invalid_frees"] == 0


def test_a_global_vector_ends_as_it_does_bare(gpu):
    bare, run = (
        launch(gpu, way, "thrust_cases", "global", status=None) for way in ("bare", "preload")
    )
    assert (run.status, run.stdout) == (bare.status, bare.stdout)
