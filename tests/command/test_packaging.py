"""Installs the project each way and runs the main job. Slow, and pip needs its index, so these run
only with TEST_PACKAGING=1."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, line_of

pytestmark = pytest.mark.skipif(
    os.environ.get("TEST_PACKAGING") != "1", reason="on request: TEST_PACKAGING=1"
)

SCRIPT = "tests/command/allocate.py"
SYSTEM_LIBRARY = r"(lib(c|m|dl|rt|pthread|gcc_s)|ld-linux[\w-]*)\.so\.\d"


def output(*command, **keywords):
    return subprocess.check_output(command, text=True, **keywords)


def check_installation(prefix, sim):
    command = prefix / "bin/cupool"
    run = sim.bare(command, "run", "--see-through", sys.executable, ROOT / SCRIPT)
    assert f"allocate.py:{line_of(SCRIPT, '# leaks')}" in run.stderr
    library = sim.bare(command, "path").stdout.strip()
    run = sim.bare(sys.executable, ROOT / SCRIPT, env={"LD_PRELOAD": library})
    assert f"allocate.py:{line_of(SCRIPT, '# leaks')}" in run.stderr
    sim.bare(command, "doctor")
    for file in "include/cupool.h", "share/man/man1/cupool.1", "share/cupool/licences/d3.txt":
        assert (prefix / file).is_file()


def pip_install(requirement):
    prefix = Path("an environment").resolve()
    output(sys.executable, "-m", "venv", prefix)
    output(prefix / "bin/python", "-m", "pip", "install", requirement)
    return prefix


def test_cmake_install_can_be_moved(sim):
    output("cmake", "--install", BUILD, "--prefix", Path("first").resolve())
    check_installation(Path("first").rename("moved prefix").resolve(), sim)


def test_wheel(sim):
    output(sys.executable, "-m", "pip", "wheel", "--wheel-dir", ".", ROOT)
    (wheel,) = Path().glob("cupool-*-py3-none-linux_*.whl")
    prefix = pip_install(wheel)
    check_installation(prefix, sim)
    for file in "bin/cupool", "lib/libcupool.so":
        dynamic = output("readelf", "--dynamic", prefix / file)
        assert "PATH" not in dynamic
        for needed in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            assert re.fullmatch(SYSTEM_LIBRARY, needed)

    licences = prefix / "share/cupool/licences"
    assert {"libdw-dev.txt", "libjansson-dev.txt", "LGPL-3"} <= set(os.listdir(licences))
    relink = re.search(r"^    (cc .*)", (licences / "NOTICE").read_text(), re.MULTILINE)[1]
    output(*shlex.split(relink), cwd=licences.parent)
    assert "libdw" in output("readelf", "--dynamic", prefix / "bin/cupool")
    check_installation(prefix, sim)


def test_git_url(sim):
    check_installation(pip_install(f"git+{ROOT.as_uri()}"), sim)
