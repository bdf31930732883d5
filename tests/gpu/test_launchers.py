"""Jobs of several ranks leave a capture each, and one report merges them."""

import json
import os
import socket
import sys

import pytest
from gpu.commands import FOLDER
from gpu.support import alarms, launch, marked, need_package, need_tool, place
from harness import COMMAND

pytestmark = pytest.mark.gpu

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def ranks(run):
    return sorted(json.loads(path.read_text())["process"]["rank"] for path in run.captures)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_mpirun(gpu):
    launcher = [need_tool("mpirun"), "-n", 4, COMMAND, "run"]
    run = launch(gpu, "bare", "runtime_static", "leak", under=launcher, env=OPEN_MPI)
    assert ranks(run) == [0, 1, 2, 3]
    (site,) = alarms(run)
    assert place(site) == marked("runtime_cases.cu", "the planted leak")
    assert site["leaked_bytes"] == 4 * 3 * 1234567


@pytest.mark.skipif(os.environ.get("TEST_TORCHRUN") != "1", reason="opens ports: TEST_TORCHRUN=1")
@pytest.mark.parametrize("checked", [False, True])
def test_torchrun(gpu, checked):
    need_package("torch")
    job = ["--nnodes=1", "--nproc-per-node=2", f"--master-port={free_port()}"]
    job += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", FOLDER / "torch_ranks.py"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"}
    check = [COMMAND, "check", "--output=cupool.%p.json"] * checked
    command = *check, sys.executable, "-m", "torch.distributed.run", *job
    run = gpu.run(*command, env=loopback, preload=not checked, status=23 * checked)
    assert run.stderr.count("cupool: ") == (1 if checked else 2)
    assert run.stdout.splitlines()[-1] == "198.0"
    assert ranks(run) == [0, 1]
    assert place(alarms(run)[0]) == marked("torch_ranks.py", "the planted leak")
