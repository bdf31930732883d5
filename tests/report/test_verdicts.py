"""Whose line is blamed, who holds the memory, and what counts as growth."""

import pytest
from harness import MiB
from report.captures import (
    LOOP,
    MAIN,
    SITE_PACKAGES,
    Capture,
    flat,
    functions,
    interpreter,
    native,
    only_site,
    python,
    rise,
)

SCRIPT = python("step", "/src/train.py", 7)
CTYPES = native("ffi_call", module="/usr/lib/x86_64-linux-gnu/libffi.so.8")
CUDART = native("cudaMalloc", module=f"{SITE_PACKAGES}/nvidia/cu13/lib/libcudart.so.13")


def extension(path, function=None):
    return native(function, module=f"{SITE_PACKAGES}/{path}")


def package(path, function="call"):
    return python(function, f"{SITE_PACKAGES}/{path}", 1, entry=False)


CUPY_RUNTIME = extension("cupy_backends/cuda/api/runtime.cpython-312-x86_64-linux-gnu.so")
CUPY_POOL = extension("cupy/cuda/memory.cpython-312-x86_64-linux-gnu.so")
PYCUDA = extension("pycuda/_driver.cpython-312-x86_64-linux-gnu.so")
PYCUDA_POOL = extension("pycuda/_driver.so", "pycuda::memory_pool::allocate")


@pytest.mark.parametrize(
    ("inner", "holder"),
    [
        ([CTYPES], None),
        ([CUDART, CUPY_RUNTIME], None),
        ([extension("cuda/bindings/driver.so")], None),
        ([PYCUDA, package("pycuda/gpuarray.py")], None),
        ([CTYPES, python("__enter__", "/usr/lib/python3.12/contextlib.py", 9, False)], None),
        ([PYCUDA, PYCUDA_POOL], "PyCUDA"),
        ([CUDART, CUPY_RUNTIME, CUPY_POOL], "CuPy"),
        ([CUDART, extension("torch/lib/libc10_cuda.so")], "PyTorch"),
        ([extension("nvidia/lib/libcublasLt.so.13"), extension("torch/_C.so")], "cuBLAS"),
        ([CTYPES, package("numba_cuda/numba/cuda/cudadrv/driver.py")], "Numba"),
        ([extension("jax_plugins/xla_cuda13/xla_cuda_plugin.so")], "JAX"),
        ([CTYPES, package("warp/context.py")], "warp"),
        ([CTYPES, python("__init__", "<string>", 2, False), package("warp/types.py")], "warp"),
    ],
)
def test_unfreed_memory_from_python(inner, holder):
    site = only_site(*inner, LOOP, SCRIPT, live=1)
    assert (site["where"]["file"], site["where"]["line"]) == ("/src/train.py", 7)
    assert (site["holder"], site["verdict"]) == (holder, "library" if holder else "leaked")


@pytest.mark.parametrize(
    ("inner", "holder"),
    [
        ([native("libcudart_static_4d8b33"), native("__cudart12"), native("cudaMalloc")], None),
        ([native(None), native(None), native("cudaMalloc")], None),
        ([native("libcudart_static_4d8b33"), native("cudaGraphInstantiate")], None),
        ([native("cudaMalloc"), native("thrust::device_vector::device_vector")], None),
        ([native("operator()", "/usr/local/cuda/include/cccl/thrust/mr/pool.h", 3)], None),
        ([native("construct", "/usr/include/c++/12/bits/new_allocator.h", 3)], None),
        ([native(None, module="/usr/local/cuda/lib64/libcufft.so.12")], "cuFFT"),
        ([native(None), native("cudaMalloc"), native(None), native("cublasCreate_v2")], "cuBLAS"),
        ([native("cv::cuda::GpuMat::create", module="/usr/lib/libopencv.so.4")], "libopencv"),
    ],
)
def test_unfreed_memory_from_native_code(inner, holder):
    site = only_site(*inner, MAIN, live=1)
    assert (site["where"]["function"], site["holder"]) == ("main", holder)


@pytest.mark.parametrize(
    "frame",
    [
        native("set", module="/work/libmine.so"),
        native("cudaMallocChecked"),
        native("cufftPlanner", "/src/plans.c", 3),
        native("cuda::Buffer::Buffer", "/src/include/cuda/buffer.h", 3),
    ],
)
def test_the_users_own_code_is_not_taken_for_a_library(frame):
    site = only_site(native("cudaMalloc"), frame, MAIN, live=1)
    assert (site["where"]["function"], site["verdict"]) == (frame["names"][0]["function"], "leaked")


def test_python_dash_c_is_the_users_code():
    frames = python("leak", "<string>", 3, False), python("<module>", "<string>", 5)
    assert only_site(CTYPES, LOOP, *frames, live=1)["where"]["line"] == 3


def test_without_a_user_frame_the_pools_client_is_named():
    frames = package("torch/nn/linear.py"), package("vllm/worker.py", "load")
    site = only_site(extension("torch/lib/libc10_cuda.so"), LOOP, *frames, live=1)
    assert (site["where"]["function"], site["holder"]) == ("load", "PyTorch")


@pytest.mark.parametrize("step", ["generated::MmBackward0::apply", "Engine::evaluate_function"])
def test_the_backward_pass_is_named_by_its_step(step):
    names = step, "Engine::evaluate_function", "Engine::thread_main"
    site = only_site(
        extension("torch/lib/libc10_cuda.so", "c10::cuda::NativeCachingAllocator::allocate"),
        *(extension("torch/lib/libtorch_cpu.so", f"torch::autograd::{name}") for name in names),
    )
    assert (site["where"]["function"], site["holder"]) == (f"torch::autograd::{step}", "PyTorch")


def test_a_long_name_keeps_its_class_and_method():
    capture = Capture()
    step = "torch::autograd::generated::ConvolutionBackward0::apply"
    pool = extension("torch/lib/libc10_cuda.so", "c10::allocate")
    capture.site(pool, extension("torch/lib/libtorch_cpu.so", step), allocs=4464, hits=4450)
    assert "ConvolutionBackward0::apply via PyTorch 4,450 cached" in flat(capture.report())


def test_sites_without_a_stack_still_count():
    site = only_site(live=2)
    assert (site["verdict"], site["leaked_blocks"], site["frames"]) == ("leaked", 2, [])


INNER = python("inner", "/src/a.py", 1, False), python("outer", "/src/a.py", 2)
BETWEEN = native("callback", "/src/ext.c", 5, "/work/ext.so")


@pytest.mark.parametrize(
    ("frames", "truncated", "expected"),
    [
        ([CTYPES, LOOP, BETWEEN, LOOP, MAIN], False, "inner outer callback step main"),
        ([CTYPES, LOOP, interpreter("PyObject_Call"), BETWEEN], True, "inner outer callback step"),
        ([BETWEEN], True, "callback inner outer step"),
        ([BETWEEN, interpreter(None), MAIN], False, "callback inner outer step main"),
    ],
)
def test_python_frames_are_woven_in(frames, truncated, expected):
    capture = Capture()
    capture.site(stack=capture.stack(*frames, *INNER, SCRIPT, native_truncated=truncated))
    assert functions(capture.json()["sites"][0]) == expected.split()


AT_EXIT = {"held_us": 100_000, "freed_at_exit": True}
SHAPES = {
    "an array each step": (rise(range(0, 1000, 10), 1000, **AT_EXIT), True),
    "nothing but the appends": (rise(range(1000), 1000, 1, **AT_EXIT), True),
    "freed by the program at the end": (rise(range(0, 1000, 10), 1000, held_us=99_500), True),
    "starts late": (rise(range(600, 1000, 10), 1000, **AT_EXIT), True),
    "weights": (rise(range(200), 1000, **AT_EXIT), False),
    "a bounded cache": (rise(range(0, 640, 10), 1000, **AT_EXIT), False),
    "ten sizes": (rise(range(0, 1000, 100), 1000, **AT_EXIT), False),
    "a trickle on top of weights": (rise([*range(200), *range(500, 1000, 40)], 1000), False),
    "loaded, then idle": (rise(range(1000), 1000, held_us=9_000_000, freed_at_exit=True), False),
    "one burst": (rise(range(1000), 1000, held_us=100_000, driver_us=90_000), False),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_growth(shape):
    climb, growing = SHAPES[shape]
    capture = Capture()
    capture.site(MAIN, allocs=climb["count"], rise=climb)
    (site,) = capture.json()["sites"]
    assert (site["growing"], site["verdict"]) == (growing, "growing" if growing else "freed")
    assert capture.explain().returncode == growing


@pytest.mark.parametrize(
    ("reclaimed", "ending"),
    [(0, "; freed only at exit"), (1, "; the rest freed only at exit"), (100, "")],
)
def test_what_a_teardown_reclaimed_was_not_freed(reclaimed, ending):
    capture = Capture()
    capture.site(MAIN, allocs=100, reclaimed=reclaimed, rise=SHAPES["an array each step"][0])
    assert f"100 times, to {100 * MiB} bytes{ending}\n" in capture.report()
    assert capture.json()["sites"][0]["freed_at_exit"] == bool(ending)


def test_growth_outranks_a_library_and_a_leak_outranks_growth():
    climb = rise(range(0, 1000, 10), 1000)
    handle = native("cublasCreate_v2", module="/cuda/libcublas.so.13")
    held = only_site(handle, MAIN, live=100, rise=climb)
    assert (held["verdict"], held["holder"]) == ("growing", "cuBLAS")
    leaked = only_site(MAIN, live=100, rise=climb)
    assert (leaked["verdict"], leaked["growing"]) == ("leaked", True)


def test_numba_is_not_said_to_have_a_pool():
    capture = Capture()
    capture.site(CTYPES, LOOP, package("numba/cuda/cudadrv/driver.py"), SCRIPT, live=9, hits=1)
    (advice,) = capture.json()["advice"]
    assert advice.startswith("Numba puts off its frees") and "--see-through" in advice


def test_what_libraries_hold_is_no_alarm_and_comes_last():
    capture = Capture()
    capture.site(CUPY_POOL, LOOP, SCRIPT, live=500)
    done = capture.explain()
    assert done.returncode == 0
    assert done.stderr.startswith("cupool: cannot see inside CuPy's pool")
    assert "libraries hold 500 MiB" in flat(done.stderr)
    assert "`cupool run` puts each" in flat(done.stderr)

    capture.data["options"] = {"SEE_THROUGH": "1"}
    capture.site(MAIN, live=2)
    capture.site(BETWEEN, allocs=100, rise=SHAPES["an array each step"][0])
    report = capture.json()
    assert [site["verdict"] for site in report["sites"]] == ["growing", "leaked", "library"]
    assert report["totals"]["leaked_bytes"] == 502 * MiB
    assert report["totals"]["user_leaked_bytes"] == 2 * MiB
    assert "see-through" not in " ".join(report["advice"])


@pytest.mark.parametrize(
    ("pool", "frame"),
    [
        ("JAX", native(None, module="/opt/xla_cuda_plugin.so")),
        ("TensorFlow", native(None, module="/opt/libtensorflow_framework.so.2")),
        ("ONNX Runtime", native(None, module="/opt/libonnxruntime_providers_cuda.so")),
        ("RMM", native("rmm::mr::pool_memory_resource::expand_pool")),
    ],
)
def test_a_pool_that_cannot_be_seen_into_blames_no_line(pool, frame):
    for shape, words in (None, "cannot see inside"), (SHAPES["an array each step"][0], "growing"):
        capture = Capture(pools_off=[])
        capture.site(frame, MAIN, live=100, **({"rise": shape} if shape else {}))
        text = capture.explain().stderr
        assert f"{pool}'s pool" in capture.json()["headline"]
        assert words in capture.json()["headline"]
        assert "no leak" not in text
        assert "app.c" not in text
        assert ("--see-through" in text) == (pool == "JAX")


def test_a_pool_that_is_off_hides_nothing():
    capture = Capture(pools_off=["JAX"])
    capture.site(native(None, module="/opt/xla_cuda_plugin.so"), MAIN, live=100)
    assert capture.json()["sites"][0]["where"]["line"] == 40


@pytest.mark.parametrize(
    "frame",
    [
        python("call", "/tmp/torchinductor_me/ab/x.py", 3),
        python("call", f"/cache/ab/c{'a2' * 25}b.py", 3),
        python("to_gpu", "/home/me/deps/pycuda/gpuarray.py", 3),
        native("malloc_sync", "/home/me/.cargo/registry/src/index/cudarc-0.1/src/result.rs", 3),
        native("from_elem", "/rustc/90b3/library/alloc/src/vec/mod.rs", 3),
    ],
)
def test_code_that_is_not_the_users(frame):
    assert only_site(frame, LOOP, SCRIPT, live=1)["where"]["file"] == "/src/train.py"


def test_a_package_outside_site_packages_is_known_by_its_files(tmp_path):
    for folder in "torch", "deps/helper", "deps/helper-1.0.dist-info":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "deps/helper/__init__.py").touch()
    inner = python("make", f"{tmp_path}/deps/helper/a.py", 3, entry=False)
    site = only_site(inner, python("main", f"{tmp_path}/torch/train.py", 9), live=1)
    assert (site["where"]["line"], site["holder"]) == (9, "helper")
    assert site["library_frame"]["function"] == "make"
