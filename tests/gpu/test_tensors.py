"""Tensors are counted as their own framework counts them, and their keepers are named."""

import json

import pytest
from gpu.support import alarms, launch, marked, place
from harness import json_report

pytestmark = pytest.mark.gpu


def sums(report, *keys):
    return [sum(site[key] for site in report["tensors"]) for key in keys]


@pytest.mark.parametrize("way", ["eager", "graph", "compiled", "profiled", "expandable"])
def test_the_counts_are_pytorchs(gpu, way):
    env = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"} if way == "expandable" else {}
    run = launch(gpu, "preload", "torch_counts.py", way, env=env)
    *counts, reserved, _ = json.loads(run.stdout)
    report = json_report(run.folder / "now.json")
    assert sums(report, "allocs", "frees", "live_bytes") == counts
    (account,) = report["accounts"]
    assert sum(part["bytes"] for part in account["parts"] if part["pool"]) == reserved
    if way == "profiled":
        assert run.stdout == launch(gpu, "bare", "torch_counts.py", way).stdout


def test_cupy_in_every_thread(gpu):
    run = launch(gpu, "run", "cupy_threads.py")
    report = json_report(run.folder / "now.json")
    assert sums(report, "allocs", "frees", "live_bytes") == [201, 200, int(run.stdout)]
    assert run.stderr.count("out of memory, and survived") == 1


def test_a_graph_that_a_local_keeps(gpu):
    run = launch(gpu, "why", "torch_keepers.py")
    first = alarms(run)[0]
    assert place(first) == marked("torch_keepers.py", "the planted leak")
    assert first["kept_by"][0]["path"] == "total in main(), through its graph", run.stderr
