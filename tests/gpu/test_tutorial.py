"""The tutorial runs as written, and prints what it shows. cupool must be installed with pip."""

import importlib.metadata
import os
import re
import subprocess

import pytest
from gpu.support import need_package, need_tool
from harness import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.slow]

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)


def test_the_tutorial(tmp_path):
    if not importlib.metadata.entry_points(group="pytest11", name="cupool"):
        pytest.skip("cupool is not installed with pip")
    need_tool("nvcc")
    need_package("torch")
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    statuses = []
    for language, text in BLOCKS:
        if language != "console":
            (tmp_path / text.split()[1]).write_text(text)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
            done = subprocess.run(
                f"{command} 2>&1",
                shell=True,
                cwd=tmp_path,
                env=environment,
                capture_output=True,
                text=True,
            )
            print(f"$ {command}\n{done.stdout}")
            statuses.append(done.returncode)
            for verdict in re.findall(r"^cupool: [^;\n]*|kept by [^:]*", shown, re.M):
                assert verdict in done.stdout
    assert [status for status in statuses if status] == [1]
