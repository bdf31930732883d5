"""`cupool run --see-through`, against stand-ins for the frameworks. The GPU tests use real ones."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import cupool

# TEST_PYTHONS adds interpreters, separated as in PATH.
PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]

CUPY = """
import types
allocators = {}
cuda = types.SimpleNamespace(
    set_allocator=lambda a: allocators.update(device=a),
    set_pinned_memory_allocator=lambda a: allocators.update(pinned=a))
cuda.set_allocator("pool")
cuda.set_pinned_memory_allocator("pool")
"""

XLA_CLIENT = """
import os
def generate_pjrt_gpu_plugin_options():
    allocator = os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"]
    if allocator not in %r:
        raise ValueError(allocator)
    return allocator
"""


@pytest.fixture(params=PYTHONS)
def python(request):
    return request.param


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Writes a file into a folder on PYTHONPATH."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    def write(name, text):
        path = tmp_path / "site" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    return write


def see_through(python, code):
    done = cupool("run", "--see-through", python, "-c", code)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_variables():
    assert {
        "CUPOOL_SEE_THROUGH=1",
        "CUPOOL_FREE=fence",
        "PYTORCH_NO_CUDA_MEMORY_CACHING=1",
        "NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT=0",
        "XLA_PYTHON_CLIENT_ALLOCATOR=platform",
        "XLA_PYTHON_CLIENT_PREALLOCATE=false",
    } <= set(cupool("run", "--see-through", "env").stdout.splitlines())
    assert cupool("run", "--tensors=off", "printenv", "PYTHONPATH", "CUPOOL_FREE").stdout == ""


def test_the_users_choice_of_free_stands(monkeypatch):
    show = ["printenv", "CUPOOL_FREE"]
    assert cupool("run", "--free=wait", "--see-through", *show).stdout == "wait\n"
    monkeypatch.setenv("CUPOOL_FREE", "wait")
    assert cupool("run", "--see-through", *show).stdout == "wait\n"


def test_cupy_pools_go_off_at_import(python, package):
    package("cupy/__init__.py", CUPY)
    code = """
import importlib.util, sys
print("cupy" in sys.modules, importlib.util.find_spec("cupy").loader.is_package("cupy"))
import cupy
print(cupy.allocators, type(cupy.__loader__).__name__, type(cupy.__spec__.loader).__name__)
"""
    assert see_through(python, code).splitlines() == [
        "False True",
        "{'device': None, 'pinned': None} SourceFileLoader SourceFileLoader",
    ]


def test_child_interpreters_see_through_too(python, package):
    package("cupy/__init__.py", CUPY)
    child = "import cupy; print(cupy.allocators['device'])"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert see_through(python, code) == "None\n"


def test_an_unknown_cupy_still_imports(python, package):
    package("cupy/__init__.py", "")
    done = cupool("run", "--see-through", python, "-c", "import cupy")
    assert done.returncode == 0 and "the pool of cupy stays on" in done.stderr


@pytest.mark.parametrize("known", [["platform"], ["platform", "address"]])
def test_jax_gets_the_newest_passthrough_that_it_knows(known, python, package):
    package("jaxlib/__init__.py", "")
    package("jaxlib/xla_client.py", XLA_CLIENT % known)
    code = "from jaxlib import xla_client; print(xla_client.generate_pjrt_gpu_plugin_options())"
    assert see_through(python, code) == f"{known[-1]}\n"


def test_the_users_sitecustomize_runs_once_under_its_name(python, package):
    package("cupy/__init__.py", CUPY)
    package("sitecustomize.py", "import cupy\nprint('mine')\nanswer = 42")
    code = "import sitecustomize as s; print(s.answer, s.cupy.allocators['device'])"
    assert see_through(python, code) == "mine\n42 None\n"


def test_an_error_in_the_users_sitecustomize_shows(python, package):
    package("sitecustomize.py", "import absent_module")
    done = cupool("run", "--see-through", python, "-c", "pass")
    assert done.returncode == 0 and "absent_module" in done.stderr


def test_path_and_modules_are_as_without(python):
    Path("show.py").write_text(
        "import sys; print(sys.path, sorted(set(sys.modules) - {'sitecustomize'}))"
    )
    bare = subprocess.check_output([python, "show.py"], text=True)
    assert cupool("run", "--see-through", python, "show.py").stdout == bare
