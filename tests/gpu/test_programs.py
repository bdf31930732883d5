"""Whole programs compute the same under cupool, from the cache, and raise no alarm."""

from collections import Counter

import pytest
from gpu.support import alarms, digests, hit_rate, launch, need_package, need_tool

pytestmark = pytest.mark.gpu


def same_as_bare(gpu, how, *program, **settings):
    run = launch(gpu, how, *program, **settings)
    assert digests(run) == digests(launch(gpu, "bare", *program))
    assert run.report["complete"]
    assert run.report["totals"]["allocs"] > 0
    assert run.report["totals"]["invalid_frees"] == 0, run.stderr
    return run


@pytest.mark.parametrize(
    "program",
    ["thrust_steps", "cupy_fft.py", "cupy_analytics.py", "pycuda_arrays.py", "numba_kernels.py"],
)
def test_steps_come_from_the_cache(gpu, program):
    run = same_as_bare(gpu, "preload", program, 200)
    assert run.report["totals"]["allocs"] >= 400
    assert hit_rate(run) >= 0.95, run.stderr
    assert not alarms(run), run.stderr


def test_frame_loop_with_the_registration_cache(gpu):
    run = same_as_bare(gpu, "preload", "pycuda_frames.py", 100, MAX_CACHED_REGISTERED="64M")
    allocs = {site["kind"]: site["allocs"] for site in run.report["sites"]}
    assert allocs == {"device": 100, "pinned": 100, "registered": 100}
    assert hit_rate(run) >= 0.95, run.stderr


@pytest.mark.parametrize("how", ["preload", "see-through"])
@pytest.mark.parametrize("model", ["transformer", "resnet", "decode"])
def test_pytorch_is_unchanged(gpu, model, how):
    if model == "resnet":
        need_package("torchvision")
    run = same_as_bare(gpu, how, "torch_models.py", model, 24)
    assert not alarms(run), run.stderr
    if how == "see-through":
        assert hit_rate(run) >= 0.8, run.stderr


def test_jax_is_unchanged(gpu):
    run = same_as_bare(gpu, "preload", "jax_steps.py", 100)
    assert not alarms(run), run.stderr


def test_see_through_shows_the_arrays_of_jax(gpu):
    run = same_as_bare(gpu, "see-through", "jax_steps.py", 100)
    allocs = Counter()
    for site in run.report["sites"]:
        allocs[site["kind"]] += site["allocs"]
    print("JAX's allocations by kind:", dict(allocs))
    assert allocs.total() >= 100, run.stderr
    assert not alarms(run), run.stderr


def test_under_compute_sanitizer(gpu):
    sanitizer = [need_tool("compute-sanitizer"), "--error-exitcode", "9"]
    run = launch(gpu, "preload", "thrust_steps", 20, under=sanitizer)
    assert digests(run) == digests(launch(gpu, "bare", "thrust_steps", 20))
    assert "ERROR SUMMARY: 0 errors" in run.stdout
    assert run.report["totals"]["allocs"] >= 40
