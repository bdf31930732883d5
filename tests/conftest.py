import fcntl

import pytest
from harness import Runner, has_gpu


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") and not has_gpu():
            item.add_marker(pytest.mark.skip(reason="no GPU"))


@pytest.fixture(autouse=True)
def share_the_gpu(request, tmp_path_factory):
    """Parallel workers use the device together, but leave it to a test marked `alone`."""
    if not request.node.get_closest_marker("gpu"):
        yield
        return
    with open(tmp_path_factory.getbasetemp().parent / "gpu.lock", "w") as lock:
        fcntl.flock(
            lock, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH
        )
        yield


@pytest.fixture
def sim(tmp_path):
    """Runs programs on the simulated driver."""
    return Runner(tmp_path, simulated=True)


@pytest.fixture
def gpu(tmp_path):
    """Runs programs on the real driver; mark the test with `gpu`."""
    return Runner(tmp_path, simulated=False)


@pytest.fixture(params=["sim", pytest.param("gpu", marks=pytest.mark.gpu)])
def driver(request, tmp_path):
    """Runs the test once on each driver."""
    return Runner(tmp_path, simulated=request.param == "sim")
