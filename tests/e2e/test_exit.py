"""However a process ends, it ends as it would bare, and with its report: see programs/exiting.c."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from harness import CHECKED, COMMAND, PROGRAMS, MiB

LEAK = "1 MiB"


def with_command(sim, folder, script):
    """The environment for a copy of the library whose command is the given script."""
    (folder / "lib").mkdir()
    (folder / "bin").mkdir()
    command = folder / "bin" / "cupool"
    command.write_text(f"#!/bin/sh\n{script}\n")
    command.chmod(0o755)
    return {"LD_PRELOAD": shutil.copy(CHECKED, folder / "lib")}


@pytest.mark.parametrize(("status", "leak_code", "expected"), [(0, 0, 0), (0, 23, 23), (7, 23, 7)])
def test_a_running_thread_changes_neither_status_nor_output(sim, status, leak_code, expected):
    run = sim.run(
        "exiting", "with_a_running_thread", status, status=expected, LEAK_EXIT_CODE=leak_code
    )
    assert run.stdout == "result"
    assert LEAK in run.stderr
    assert run.capture["reason"] == "exit"


def test_threads_do_not_run_on_during_a_slow_report(sim, tmp_path):
    env = with_command(sim, tmp_path, "sleep 0.6; echo slow report")
    run = sim.run("exiting", "with_a_running_thread", 3, status=3, env=env)
    assert (run.stdout, run.stderr) == ("result", "slow report\n")


def test_the_librarys_own_threads_are_no_reason_to_exec(sim, tmp_path):
    env = with_command(sim, tmp_path, "readlink /proc/$PPID/exe")
    run = sim.run("exiting", "with_one_thread", env=env | {"TEST_SLOW_ENDS": 1})
    assert run.stderr == f"{PROGRAMS / 'exiting'}\n"


@pytest.mark.parametrize("script", ["exit 127", "kill -KILL $$", "kill -ALRM $$"])
def test_a_broken_command_costs_one_line_and_leaves_the_status_alone(sim, tmp_path, script):
    env = with_command(sim, tmp_path, script)
    run = sim.run("exiting", "with_a_running_thread", 0, env=env, LEAK_EXIT_CODE=23)
    (line,) = run.stderr.splitlines()
    assert "1048576 bytes in 1 blocks not freed" in line


@pytest.mark.parametrize(
    "deafen", ["signal(SIGALRM, SIG_IGN)", "pthread_sigmask(SIG_BLOCK, [SIGALRM])"]
)
def test_the_command_is_given_up_whatever_signal_state_it_inherits(deafen):
    """It hangs on a capture that never comes."""
    start = f"{deafen}; alarm(2); os.execv(sys.argv[1], sys.argv[1:])"
    script = f"import os, sys; from signal import *; {start}"
    arguments = [sys.executable, "-c", script, COMMAND, "explain"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as command:
        assert command.wait(timeout=20) == -signal.SIGALRM


@pytest.mark.parametrize("thread", [[], ["yes"]])
def test_standard_error_that_closes_on_exec(driver, thread):
    assert LEAK in driver.run("exiting", "stderr_closes_on_exec", *thread).stderr


@pytest.mark.parametrize("output", ["cupool.%p.json", "none"])
def test_underscore_exit_prints_the_report(driver, output):
    run = driver.run("exiting", "without_handlers", status=5, OUTPUT=output)
    assert run.stdout == ""
    assert LEAK in run.stderr


def test_a_broken_pipe_still_kills_but_after_the_report(sim):
    sim.bare("exiting", "reader_is_gone", status=-signal.SIGPIPE)
    assert LEAK in sim.run("exiting", "reader_is_gone", status=-signal.SIGPIPE).stderr


@pytest.mark.parametrize("output", ["cupool.%e.%p.json", "cupool.fixed.json"])
def test_a_restart_by_exec_keeps_every_capture(sim, output):
    run = sim.run("exiting", "restart", 2, OUTPUT=output, TRACE="trace.csv")
    peaks = [json.loads(path.read_text())["totals"]["peak_live_bytes"] for path in run.captures]
    assert sorted(peaks) == [MiB, 2 * MiB, 3 * MiB]
    assert len(list(run.folder.glob("trace*.csv"))) == 3


def test_another_runs_capture_is_replaced(sim, tmp_path):
    for _ in range(2):
        sim.run("exiting", "restart", 0, OUTPUT=tmp_path / "kept.json")
    assert len(list(tmp_path.glob("kept*"))) == 1


def test_an_idle_process_rewrites_nothing(sim):
    sim.run("exiting", "idle", OUTPUT="capture.json", INTERVAL="10ms")
