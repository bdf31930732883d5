"""`cupool doctor`."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import COMMAND


def outcome(run, check):
    return re.search(rf"^{check} +(\w+)", run.stdout, re.MULTILINE)[1]


def test_everything_works_whatever_the_settings(driver):
    run = driver.bare(COMMAND, "doctor", MODE="off")
    for check in "driver", "library", "hooks", "Python frames", "fence", "settings":
        assert outcome(run, check) == "ok", run.stdout
    assert re.search(r"^userfaultfd +(ok +it reports|no +\S+.*: )", run.stdout, re.MULTILINE)
    assert not list(run.folder.iterdir())


def test_devices_are_listed(sim):
    run = sim.bare(COMMAND, "doctor", env={"CUSIM_DEVICES": 2, "CUSIM_MEMORY": "24G"})
    assert re.findall(r"device (\d): .*, compute capability \d+\.\d", run.stdout) == ["0", "1"]
    assert re.search(r"memory 24(\.0)? GiB, granularity 2(\.0)? MiB, alignment 512 B", run.stdout)


def test_no_driver(sim, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    run = sim.bare(COMMAND, "doctor", env={"LD_LIBRARY_PATH": tmp_path}, status=1)
    assert outcome(run, "driver") == "FAILED" and "Install NVIDIA's driver" in run.stdout
    assert (outcome(run, "library"), outcome(run, "hooks")) == ("ok", "skipped")


@pytest.mark.slow
def test_fence_probe_notices_a_free_that_waits(sim):
    run = sim.bare(COMMAND, "run", "--free=wait", COMMAND, "doctor", "--probe", "fence", status=1)
    assert "still waited" in run.stdout


def test_no_python_is_no_failure(sim, tmp_path):
    run = sim.bare(COMMAND, "doctor", env={"PATH": tmp_path})
    assert outcome(run, "Python frames") == "skipped"


def test_bad_variable(sim):
    run = sim.bare(COMMAND, "doctor", status=1, MAX_CACHE="1G")
    assert outcome(run, "settings") == "FAILED" and "CUPOOL_MAX_CACHE" in run.stdout


@pytest.mark.skipif(not shutil.which("cc"), reason="no compiler")
@pytest.mark.parametrize(
    ("body", "check", "finding"),
    [
        ("return 0;", "hooks", "get past the pool"),
        ("__builtin_trap();", "library", "crashed"),
    ],
)
def test_a_library_that_does_not_work(body, check, finding, sim, copy_of_build):
    command = copy_of_build("prefix")
    version = sim.bare(command, "--version").stdout.split()[1]
    Path("fake.c").write_text(
        f"int cupool_get_stats(void) {{ {body} }}\n"
        f'const char *cupool_version(void) {{ cupool_get_stats(); return "{version}"; }}\n'
    )
    subprocess.run(["cc", "-shared", "-fPIC", "fake.c", "-oprefix/lib/libcupool.so"], check=True)
    run = sim.bare(command, "doctor", status=1)
    assert outcome(run, check) == "FAILED" and finding in run.stdout
