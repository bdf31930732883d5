"""Builds the CUDA C++ programs of the GPU tests and the benchmark, on demand.

    python tests/gpu/native.py      builds all of them ahead of time

TEST_CUDA_BIN names the folder for the binaries, and TEST_CUDA_ARCH the GPU (default: this
machine's). A binary is rebuilt only when the text of its sources changes and holds no rpath, so
the folder can be filled on one machine and used on another.
"""

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build"))
FOLDER = Path(os.environ.get("TEST_CUDA_BIN", BUILD / "tests" / "cuda")).resolve()


class MissingError(Exception):
    """A compiler or a package that the program needs is not installed."""


@dataclass(frozen=True)
class Recipe:
    sources: tuple
    flags: tuple = ()
    packages: tuple = ()  # Python packages that carry its headers and libraries


def program(source, *flags):
    return Recipe((f"tests/gpu/programs/{source}",), flags)


def micro(allocator, *flags, packages=()):
    names = ("main.cpp", "workloads.cpp", "scale.cpp", "passing.cpp", "once.cpp", allocator)
    return Recipe(tuple(f"tests/bench/micro/{n}" for n in names), ("-lcuda", *flags), packages)


RECIPES = {
    "thrust_steps": program("thrust_steps.cu"),
    "planted": program("planted.cu", "-lineinfo"),
    "thrust_cases": program("thrust_cases.cu"),
    "runtime_static": program("runtime_cases.cu"),
    "runtime_shared": program("runtime_cases.cu", "--cudart=shared"),
    "runtime_per_thread": program("runtime_cases.cu", "--default-stream=per-thread"),
    "cublas_handles": program("cublas_handles.cu", "--cudart=shared", "-lcublas"),
    "micro_driver": micro("driver.cpp", "--cudart=none"),
    "micro_runtime": micro("runtime.cpp"),
    "micro_async": micro("async.cpp"),
    "micro_cub": micro("cub.cu"),
    "micro_torch": micro("torch.cpp", "--cudart=none", "-lc10_cuda", "-lc10", packages=("torch",)),
    "micro_rmm": micro("rmm.cpp", "-lrmm", packages=("librmm", "rapids_logger")),
}


def package_folders(recipe, *names):
    folders = []
    for package in recipe.packages:
        spec = importlib.util.find_spec(package)
        if not spec:
            raise MissingError(f"the Python package {package} is not installed")
        folders += [Path(spec.submodule_search_locations[0], name) for name in names]
    return [folder for folder in folders if folder.is_dir()]


def environment(name):
    """The variables with which a program finds its libraries."""
    folders = package_folders(RECIPES[name], "lib", "lib64")
    folders += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
    if nvcc := shutil.which("nvcc"):
        folders.append(Path(nvcc).resolve().parents[1] / "lib64")
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}


def fingerprint(recipe):
    sources = [ROOT / source for source in recipe.sources]
    digest = hashlib.sha256(repr(recipe).encode())
    for path in sources + sorted(sources[0].parent.glob("*.hpp")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def compile_program(recipe, binary):
    # RMM carries its own Thrust and CUB under include/rapids, which must hide the toolkit's.
    includes = package_folders(recipe, "include/rapids", "include")
    libraries = package_folders(recipe, "lib", "lib64")
    if not shutil.which("nvcc"):
        raise MissingError("nvcc is not on PATH")
    command = ["nvcc", "-std=c++20", "-O2", "-g", "-DNDEBUG", "-o", binary]
    command += [f"-arch={os.environ.get('TEST_CUDA_ARCH', 'native')}"]
    command += [f"-I{folder}" for folder in (ROOT, *includes)]
    command += [f"-L{folder}" for folder in libraries]
    command += ["-Xlinker=--compress-debug-sections=zlib,--allow-shlib-undefined"]
    command += [*(ROOT / source for source in recipe.sources), *recipe.flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"nvcc could not build {binary.name}:\n{done.stdout}{done.stderr}")


def build(name):
    """The path of an up-to-date binary. Several processes may ask at once."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    binary, wanted = FOLDER / name, fingerprint(RECIPES[name])
    with open(FOLDER / f"{name}.stamp", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != wanted or not binary.exists():
            stamp.truncate(0)
            compile_program(RECIPES[name], binary)
            stamp.write(wanted)
    return binary


def build_all(names):
    """Builds in parallel, and returns the error of each program that could not be built."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {name: pool.submit(build, name) for name in names}
    return {name: job.exception() for name, job in jobs.items() if job.exception()}


if __name__ == "__main__":
    errors = build_all(sys.argv[1:] or RECIPES)
    sys.exit("\n".join(f"{name}: {error}" for name, error in errors.items()) or None)
