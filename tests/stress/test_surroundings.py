"""Files, descriptors and the command let the library down, and the program runs on."""

import json
import os
import shutil
import sys

import pytest
from harness import LIBRARY, json_report
from stress.bystander import ALLOCATIONS, LEAK, LEAKED_BYTES, run_bystander, warnings
from stress.scale import LONG

TOTALS = f"{LEAKED_BYTES} bytes in 1 blocks not freed"


@pytest.fixture
def out(sim, monkeypatch):
    """The folder `out` within that of the next run."""
    folder = sim.new_folder()
    monkeypatch.setattr(sim, "new_folder", lambda: folder)
    (folder / "out").mkdir()
    yield folder / "out"
    if (folder / "out").exists():
        (folder / "out").chmod(0o755)


def assert_data_files_are_intact(run):
    assert {path.read_text() for path in run.folder.glob("data*")} == {"mine"}


@pytest.mark.parametrize(
    ("mishap", "cause", "survivor"),
    [
        ("make_folder_read_only", "Permission denied", "out"),
        ("take_folder_away", "No such file or directory", "gone"),
    ],
)
def test_the_folder_fails(sim, out, mishap, cause, survivor):
    run = run_bystander(sim, mishap, "free_twice", OUTPUT="out/capture.json")
    (warning,) = warnings(run)
    assert f"cannot save the capture {out}/capture.json: {cause}" in warning
    assert LEAK in run.stderr
    assert not json_report(run.folder / survivor / "capture.json")["complete"]


@pytest.mark.parametrize("mishap", ["limit_file_size", "use_up_descriptors"])
def test_a_resource_limit_is_reached(sim, mishap):
    run = run_bystander(sim, mishap, "free_twice")
    (warning,) = warnings(run)
    assert "cannot save the capture" in warning
    assert TOTALS in run.stderr or LEAK in run.stderr
    assert not run.report["complete"]


@pytest.mark.parametrize("mishap", ["close_stderr", "reuse_stderr", "break_stderr"])
def test_standard_error_is_gone(sim, mishap):
    run = run_bystander(sim, mishap, "free_twice")
    assert run.report["complete"]
    assert run.report["totals"]["invalid_frees"] == 1
    if mishap == "reuse_stderr":
        assert_data_files_are_intact(run)


def test_all_descriptors_are_closed_and_reused(sim):
    settings = {"MAX_CACHED_REGISTERED": "1M", "TRACE": "trace.csv", "LOG": "log"}
    run = run_bystander(sim, "close_descriptors", **settings)
    assert_data_files_are_intact(run)
    assert run.report["complete"]
    assert LEAK in (run.folder / "log").read_text()
    assert (run.folder / "trace.csv").read_text().count(",allocate,") == ALLOCATIONS


@pytest.mark.parametrize("setting", ["OUTPUT", "LOG", "TRACE"])
@pytest.mark.parametrize("planted", ["link", "dangling link", "pipe"])
def test_what_is_planted_at_a_path_is_not_written_through(sim, out, setting, planted):
    path, target = out / "planted", out / "target"
    if planted == "link":
        target.write_text("precious")
    if planted == "pipe":
        os.mkfifo(path)
    else:
        path.symlink_to(target)
    run = run_bystander(sim, **{setting: path})
    (warning,) = warnings(run)
    assert str(path) in warning
    assert LEAK in run.stderr
    assert target.read_text() == "precious" if planted == "link" else not target.exists()


def test_paths_never_meet_a_shell(sim):
    name = "-a b;touch x;$(touch y)`touch z`'\"|&*\\"
    names = {"OUTPUT": f"{name}.json", "LOG": f"{name}.log", "TRACE": f"{name}.csv"}
    run = run_bystander(sim, **names)
    assert {path.name for path in run.folder.iterdir()} == set(names.values())
    assert LEAK in (run.folder / names["LOG"]).read_text()
    assert json.loads((run.folder / names["OUTPUT"]).read_text())["complete"]


def install_with_command(prefix, script):
    """A copy of the library, with a Python script or nothing as its command."""
    (prefix / "lib").mkdir()
    (prefix / "bin").mkdir()
    if script:
        (prefix / "bin/cupool").write_text(f"#!{sys.executable} -IS\n{script}\n")
        (prefix / "bin/cupool").chmod(0o755)
    return {"LD_PRELOAD": shutil.copy(LIBRARY, prefix / "lib")}


# Brings the time limit forward, if there is one.
HANG_BRIEFLY = """
import signal, time
if 0 < signal.getitimer(signal.ITIMER_REAL)[0] <= 60:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
time.sleep(100)
"""
COMMANDS = {
    "missing": None,
    "failing": "raise SystemExit(2)",
    "crashing": "import os; os.kill(os.getpid(), 9)",
    "hanging": "import time; time.sleep(1000)" if LONG else HANG_BRIEFLY,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_fails(sim, tmp_path, command):
    env = install_with_command(tmp_path, COMMANDS[command])
    run = run_bystander(sim, "free_twice", env=env)
    misuse, totals = run.stderr.splitlines()
    assert "cuMemFree_v2 failed with CUDA_ERROR_INVALID_VALUE" in misuse
    assert TOTALS in totals
    assert str(run.captures[0]) in totals
    assert run.report["complete"]
