"""`pytest --cupool`."""

import re
import sys

import pytest
from harness import BUILD

SUITE = """
import pytest
from arrays import *

pytestmark = pytest.mark.limit_gpu_leaks("1 MiB")
cache = []

@pytest.mark.limit_gpu_memory("2 MiB")
def test_first_matmul():
    matmul()

def test_keeps():
    cache.append(Tensor(4 * MiB))

def test_clean():
    cycle = [Tensor(16 * MiB)]
    cycle.append(cycle)

@pytest.mark.limit_gpu_memory("5M")
def test_too_large():
    DeviceAllocation(6 * MiB)

@pytest.fixture
def model():
    return {"weights": Tensor(8 * MiB)}

def test_fixture(model):
    model["gradients"] = Tensor(8 * MiB)

@pytest.mark.limit_gpu_leaks("a lot")
def test_bad_marker():
    pass
"""


@pytest.fixture
def run(sim, tmp_path, packages):
    (tmp_path / "test_suite.py").write_text(SUITE)
    (packages / "cupool").symlink_to(BUILD / "share/cupool/python/cupool")

    def suite(*flags, status, command=("-m", "pytest")):
        arguments = (
            "-p",
            "cupool.pytest_plugin",
            "-p",
            "no:cacheprovider",
            "--strict-markers",
            "-rfE",
        )
        variables = {"PYTHONPATH": packages}
        script = tmp_path / "test_suite.py"
        done = sim.bare(
            sys.executable, *command, *arguments, *flags, script, status=status, env=variables
        )
        assert list(done.folder.iterdir()) == []
        return done

    return suite


@pytest.mark.parametrize("flags", [(), ("-n", 2)])
def test_only_the_tests_over_their_limits_fail(run, flags):
    done = run("--cupool", *flags, status=1)
    assert sorted(re.findall(r"^(FAILED|ERROR) \S+::(\w+)", done.stdout, re.MULTILINE)) == [
        ("ERROR", "test_bad_marker"),
        ("FAILED", "test_keeps"),
        ("FAILED", "test_too_large"),
    ]
    assert "test_keeps test_suite.py:13 via PyTorch" in done.stdout
    assert "kept by test_suite.cache[*]: 4 MiB" in done.stdout
    assert "peaked at 6 MiB" in done.stdout and "not 'a lot'" in done.stdout
    peaks = re.findall(r"^ +(\d+) MiB  \S+::(\w+)$", done.stdout, re.MULTILINE)
    assert peaks[:3] == [("33", "test_first_matmul"), ("16", "test_clean"), ("8", "test_fixture")]
    assert done.stderr == ""


def test_unused_it_changes_nothing(run):
    done = run(status=0)
    assert "6 passed in" in done.stdout and "peaks" not in done.stdout


def test_it_does_not_restart_another_program(run):
    command = "-c", "import pytest, sys; sys.exit(pytest.main(sys.argv[1:]))"
    assert "cupool run" in run("--cupool", status=4, command=command).stderr
