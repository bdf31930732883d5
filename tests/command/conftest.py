import os
import shutil

import pytest
from harness import BUILD, COMMAND, LIBRARY


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """Each test starts in a folder of its own, without the variables that the command reads."""
    for name in list(os.environ):
        if name.startswith(("CUPOOL_", "CUSIM_")) or name in ("LD_PRELOAD", "PYTHONPATH"):
            monkeypatch.delenv(name)
    if runtime := os.environ.get("TEST_RUNTIME"):
        monkeypatch.setenv("LD_PRELOAD", runtime)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def copy_of_build(tmp_path):
    """Copies the command and its files to a prefix of the given name; returns the command."""

    def copy(name):
        prefix = tmp_path / name
        for file in COMMAND, LIBRARY:
            (prefix / file.parent.name).mkdir(parents=True)
            shutil.copy(file, prefix / file.parent.name)
        shutil.copytree(BUILD / "share", prefix / "share")
        return prefix / "bin" / "cupool"

    return copy
