"""How to start each program that the GPU tests and the benchmark share."""

import importlib.util
import shutil
import sys
from pathlib import Path

from gpu import native
from harness import COMMAND

FOLDER = Path(__file__).resolve().parent / "programs"

# A script's name holds that of its framework.
PACKAGES = {
    "cupy": "cupy",
    "jax": "jax",
    "numba": "numba_cuda",
    "pycuda": "pycuda",
    "torch": "torch",
}

SCRIPT_VARIABLES = {
    # Several scripts run at once. JAX must not take most of the device, and PyCUDA does not write
    # its cache of kernels atomically.
    "XLA_PYTHON_CLIENT_MEM_FRACTION": "0.05",
    "PYCUDA_DISABLE_CACHE": "1",
    "OMP_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}

FLAGS = {
    "run": [],
    "why": ["--why"],
    "see-through": ["--see-through"],
    "guard": ["--guard"],
    "guard=launch": ["--guard=launch"],
    "see-through guard": ["--see-through", "--guard"],
}


def command_for(program, how):
    """The command line and variables for a script or a CUDA C++ program.

    `how` is "bare", "preload", "compute-sanitizer", or a way to use `cupool run`. The caller
    sets the preload.
    """
    prefix = [COMMAND, "run", *FLAGS[how]] if how in FLAGS else []
    if how == "compute-sanitizer":
        if not shutil.which(how):
            raise native.MissingError("compute-sanitizer is not on PATH")
        prefix = [shutil.which(how), "--log-file=sanitizer.log", "--report-api-errors=no"]
    if not program.endswith(".py"):
        return [*prefix, native.build(program)], native.environment(program)
    for word in PACKAGES.keys() & Path(program).stem.split("_"):
        if not importlib.util.find_spec(PACKAGES[word]):
            raise native.MissingError(f"{PACKAGES[word]} is not installed")
    return [*prefix, sys.executable, FOLDER / program], SCRIPT_VARIABLES
