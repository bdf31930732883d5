"""PyTorch's graphs, virtual memory, forked loaders and shared tensors work as they do bare."""

import json

import pytest
from gpu.support import launch, need_package

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("feature", "kind"),
    [
        ("graphs", "device"),
        ("expandable_segments", "virtual"),
        ("data_loader", "pinned"),
    ],
)
def test_the_same_results_as_bare(gpu, feature, kind):
    run = launch(gpu, "preload", "torch_features.py", feature)
    assert run.stdout == launch(gpu, "bare", "torch_features.py", feature).stdout != ""
    assert len(run.captures) == 1
    assert kind in {site["kind"] for site in run.report["sites"]}
    assert run.report["totals"]["invalid_frees"] == 0, run.stderr


@pytest.mark.parametrize("how", ["bare", "preload"])
def test_a_spawned_process_writes_to_shared_tensors(gpu, how):
    run = launch(gpu, how, "torch_features.py", "shared_tensor")
    assert json.loads(run.stdout) == [[42], [42]]


def test_see_through_says_once_that_it_cannot_serve_graphs(gpu):
    run = launch(gpu, "see-through", "torch_features.py", "graphs", status=None)
    assert run.stderr.count("--see-through cannot serve") == 1, run.stderr


@pytest.mark.alone
@pytest.mark.parametrize(("how", "seconds"), [("empty_cache", 0.1), ("plain_free", 3)])
def test_memory_goes_back_with_nccl_loaded(gpu, how, seconds):
    need_package("pynvml")
    assert int(launch(gpu, "preload", "giving_back.py", how, seconds).stdout) <= 64
