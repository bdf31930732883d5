"""Runs programs bare or under the preload, and reads their reports."""

import functools
import itertools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "lib" / "libcupool.so"
# The same with assertions about its locks. Runs on the simulator use it, unless TEST_RELEASE=1.
CHECKED = (
    LIBRARY if os.environ.get("TEST_RELEASE") == "1" else LIBRARY.with_stem("libcupool_checked")
)
COMMAND = BUILD / "bin" / "cupool"
SIMULATOR = BUILD / "sim"
PROGRAMS = BUILD / "tests" / "bin"

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30


@functools.cache
def has_gpu():
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


def line_of(path, marker):
    """The number of the one line of a source file that holds `marker`."""
    lines = (ROOT / path).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if marker in line)
    return number


def cupool(*arguments, **keywords):
    """Runs the command."""
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **keywords
    )


def json_report(*arguments):
    done = cupool("report", "--format", "json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def captures(self):
        return sorted(self.folder.glob("cupool.*.json"))

    @property
    def capture(self):
        (path,) = self.captures
        return json.loads(path.read_text())

    @functools.cached_property
    def report(self):
        return json_report(*self.captures)


class Runner:
    """Each run gets a folder of its own. Keywords in capitals are CUPOOL_ settings."""

    def __init__(self, folder, simulated):
        self.folder, self.simulated, self.runs = folder, simulated, itertools.count(1)

    def environment(self, preload=True, env=None, **settings):
        result = {k: v for k, v in os.environ.items() if not k.startswith(("CUPOOL_", "CUSIM_"))}
        driver = SIMULATOR if self.simulated else result.get("LD_LIBRARY_PATH")
        result["LD_LIBRARY_PATH"] = f"{driver}:{PROGRAMS}" if driver else str(PROGRAMS)
        if preload:
            library = CHECKED if self.simulated else LIBRARY
            # A sanitized library needs its runtime loaded first.
            result["LD_PRELOAD"] = f"{os.environ.get('TEST_RUNTIME', '')} {library}".strip()
        result.update({f"CUPOOL_{name}": str(value) for name, value in settings.items()})
        result.update({name: str(value) for name, value in (env or {}).items()})
        return result

    def new_folder(self):
        folder = self.folder / f"run{next(self.runs)}"
        folder.mkdir()
        return folder

    def run(self, program, *arguments, status=0, timeout=120, **keywords):
        """Runs a test program by name, or any path. `status=None` accepts any status."""
        folder = self.new_folder()
        done = subprocess.run(
            [PROGRAMS / program, *map(str, arguments)],
            cwd=folder,
            env=self.environment(**keywords),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return Run(done.returncode, done.stdout, done.stderr, folder)

    def bare(self, program, *arguments, **keywords):
        return self.run(program, *arguments, preload=False, **keywords)

    def python(self, script, *arguments, **keywords):
        return self.run(sys.executable, ROOT / script, *arguments, **keywords)
