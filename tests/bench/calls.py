"""Measures single calls: each contestant in a process of its own, one after another."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu import native

PEERS = {
    "cudaMallocAsync": "micro_async",
    "RMM": "micro_rmm",
    "CUB": "micro_cub",
    "PyTorch": "micro_torch",
}
SHARED_WORKLOADS = ("warm", "threads", "many_small", "some_large")
TIME_LIMIT = 40
RANKS = 8
# One process differs from the next by several percent, where the host's memory sets the pace.
BY_TURNS = (("driver", False), ("cupool driver", True)) * 3
# What follows a contestant's name in the figures of copies.
MACHINES = ("", ", 1 CPU", ", 4 CPUs", f", {RANKS} ranks")


def collect(runner, results, contestant, command, **keywords):
    """Keeps the samples that a process printed, even if it then failed or ran out of time."""
    with subprocess.Popen(
        command,
        cwd=runner.new_folder(),
        env=runner.environment(**keywords),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            process.kill()
            output, errors = process.communicate()[0], f"stopped after {TIME_LIMIT} s"
    for figure, value in map(str.split, output.splitlines()):
        results.add(figure, contestant, float(value))
    if process.returncode:
        raise RuntimeError(f"status {process.returncode}: {errors}")


def micro(runner, results, contestant, binary, *workloads, **keywords):
    with results.attempt(f"{contestant} ({' '.join(workloads)})"):
        command = [native.build(binary), *workloads]
        collect(runner, results, contestant, command, env=native.environment(binary), **keywords)


def cupool(runner, results):
    """cupool through both APIs, and the bare driver where that is the yardstick."""

    def driver(contestant, *workloads, **keywords):
        micro(runner, results, contestant, "micro_driver", *workloads, **keywords)

    micro(runner, results, "cupool", "micro_runtime", *SHARED_WORKLOADS)
    driver("driver", "wait", "warm", "small", "miss", "pinned", "register", preload=False)
    driver("cupool driver", "warm", "small", "miss", "pinned")
    driver("driver", "launch", "copy", "event", preload=False)
    driver("cupool driver", "launch", "copy", "event")
    driver("cupool pool", "warm", "small", MODE="pool")
    driver("cupool driver", "register", MAX_CACHED_REGISTERED="64M")


def peers(runner, results):
    micro(runner, results, "cudaMalloc", "micro_runtime", *SHARED_WORKLOADS, preload=False)
    for name, binary in PEERS.items():
        micro(runner, results, name, binary, "--peer", *SHARED_WORKLOADS, preload=False)


def scale(runner, results):
    micro(runner, results, "driver", "micro_driver", "scale", preload=False)
    micro(runner, results, "cupool driver", "micro_driver", "scale")


def from_python(runner, results):
    command = [sys.executable, Path(__file__).with_name("deep_python.py")]
    collect(runner, results, "driver", command, preload=False)
    collect(runner, results, "cupool driver", command)


def once(runner, results):
    """Copies, managed memory and stream-ordered memory."""
    command = [sys.executable, Path(__file__).with_name("loading.py"), runner.folder / "weights"]
    for contestant, preload in BY_TURNS:
        workloads = "pageable", "managed", "ordered"
        micro(runner, results, contestant, "micro_driver", *workloads, preload=preload)
    for contestant, preload in BY_TURNS[:2]:
        with results.attempt("loading"):
            collect(runner, results, contestant, command, preload=preload)


def crowded(runner, results):
    """Copies with few CPUs, and with eight processes at once."""
    command = [native.build("micro_driver"), "some_pageable"]
    for contestant, preload in BY_TURNS:
        for cpus in 1, 4:
            launcher = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cpus]))]
            collect(
                runner,
                results,
                f"{contestant}, {cpus} CPU{'s' * (cpus > 1)}",
                launcher + command,
                preload=preload,
            )
        with ThreadPoolExecutor(RANKS) as pool:
            arguments = runner, results, f"{contestant}, {RANKS} ranks", command
            for rank in [pool.submit(collect, *arguments, preload=preload) for _ in range(RANKS)]:
                rank.result()


def startup(runner, results):
    """Starts `true` with and without the preload, by turns."""
    program = shutil.which("true")
    environments = {"bare": runner.environment(preload=False), "cupool": runner.environment()}
    for _ in range(200):
        for contestant, environment in environments.items():
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, [program], environment), 0)
            if status:
                raise RuntimeError(f"{contestant}: `true` ended with wait status {status}")
            results.add("startup", contestant, (time.perf_counter() - start) * 1e6)
