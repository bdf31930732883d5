"""The guard on real programs: planted bugs, and correct frameworks."""

import pytest
from gpu.support import digests, launch, marked, place

pytestmark = pytest.mark.gpu


def damage(run):
    return [event for event in run.report["events"] if not event["error"]]


@pytest.mark.parametrize(
    ("bug", "kind", "offset", "kernel"),
    [
        ("no_bounds_check", "overflow", 4000, "fill_unchecked"),
        ("index_of_minus_one", "underflow", -4, "fill"),
        ("stale_after_growing", "use_after_free", 2000, "fill"),
        ("graph_into_freed", "use_after_free", 0, "a graph"),
    ],
)
def test_a_planted_bug(gpu, bug, kind, offset, kernel):
    (event,) = damage(launch(gpu, "guard=launch", "planted", bug))
    (named,) = event["launches"]
    assert (event["type"], event["offset"]) == (kind, offset) and named["kernel"].endswith(kernel)
    assert named["where"]["file"].endswith("planted.cu")


@pytest.mark.parametrize(
    "program",
    [
        "thrust_steps",
        "cupy_analytics.py",
        "cupy_fft.py",
        "cupy_small.py",
        "jax_steps.py",
        "numba_kernels.py",
        "pycuda_arrays.py",
        "pycuda_frames.py",
        "torch_models.py transformer",
    ],
)
def test_a_correct_program_gives_the_same_results(gpu, program):
    run = launch(gpu, "see-through guard", *program.split(), 5)
    assert digests(run) == digests(launch(gpu, "bare", *program.split(), 5))
    assert (damage(run), run.capture["notices"]) == ([], [])


def test_a_write_past_a_tensor_has_its_line(gpu):
    (event,) = damage(launch(gpu, "see-through guard", "torch_overrun.py"))
    assert (event["type"], event["offset"], event["bytes"]) == ("overflow", 4000, 96)
    assert place(event["block"]) == marked("torch_overrun.py", "the tensor")
