"""The samples of one run of the benchmark, as they are saved."""

import contextlib
import math
import os
import platform
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from importlib import metadata

from gpu.native import MissingError

PEER_PACKAGES = ("torch", "librmm-cu13", "cupy-cuda13x", "numba-cuda", "pycuda")


@dataclass
class Results:
    machine: str
    samples: dict = field(default_factory=dict)  # figure -> contestant -> values
    same_output: dict = field(default_factory=dict)  # program -> whether every run matched bare
    skipped: list = field(default_factory=list)
    failures: list = field(default_factory=list)

    def add(self, figure, contestant, value):
        self.samples.setdefault(figure, {}).setdefault(contestant, []).append(value)

    def values(self, figure, contestant):
        return self.samples.get(figure, {}).get(contestant, [])

    def median(self, figure, contestant):
        """NaN if it was not measured, and so is whatever is computed from it."""
        return statistics.median(self.values(figure, contestant) or [math.nan])

    @contextlib.contextmanager
    def attempt(self, what):
        """One measurement that fails must not cost the others."""
        try:
            yield
        except MissingError as error:
            self.skipped.append(f"{what}: {error}")
        except Exception as error:
            self.failures.append(f"{what}: {type(error).__name__}: {str(error)[-1500:]}")
            print(self.failures[-1], file=sys.stderr, flush=True)


def describe_machine():
    parts = [f"{os.cpu_count()} {platform.machine()} cores", f"Python {platform.python_version()}"]
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True).stdout.strip()
        parts.insert(0, answer.replace(", ", ", driver "))
    for package in PEER_PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            parts.append(f"{package} {metadata.version(package)}")
    return ", ".join(parts)
