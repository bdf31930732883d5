"""`cupool check`: one exact report for a job, however its processes end."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import COMMAND, PROGRAMS, ROOT, MiB, json_report

ENDING = PROGRAMS / "ending"
KEPT = 7 * (MiB + 1)
LINUX = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


@pytest.fixture
def check(driver, tmp_path):
    temporary = Path(tempfile.mkdtemp())  # short enough for the path of a socket

    def run(*arguments, status):
        flags = "--format=json", f"--report={tmp_path}/report"
        variables = {"TMPDIR": temporary}
        done = driver.run(
            COMMAND, "check", *flags, *arguments, preload=False, status=status, env=variables
        )
        assert [*done.folder.iterdir(), *temporary.glob("cupool*")] == []
        text = (tmp_path / "report").read_text()
        return done, json.loads(text or "null")

    yield run
    shutil.rmtree(temporary)


@pytest.fixture
def start(sim, tmp_path):
    def begin(*arguments, **keywords):
        keywords = {"stdin": subprocess.PIPE} | keywords
        process = subprocess.Popen(
            [COMMAND, "check", ENDING, *arguments],
            env=sim.environment(preload=False, env={"TMPDIR": tmp_path}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **keywords,
        )
        assert process.stdout.readline() == "ready\n"
        return process

    return begin


@pytest.mark.parametrize(
    ("ending", "status", "words"),
    [
        ("return", 23, "leaked"),
        ("_exit", 23, "leaked"),
        ("raw", 23, "leaked"),
        ("fail", 5, "leaked"),
        ("kill", 128 + signal.SIGKILL, "still holds"),
    ],
)
def test_totals_are_exact(check, ending, status, words):
    done, report = check(ENDING, "keep", ending, 7, status=status)
    totals = report["totals"]
    assert (totals["allocs"], totals["frees"], totals["user_leaked_bytes"]) == (1007, 1000, KEPT)
    assert report["sites"][0]["sizes"] == [{"le": 2 * MiB, "count": 7}]
    assert "keep" in [frame["function"] for frame in report["sites"][0]["frames"]]
    assert done.stderr.count("cupool: ") == 1 and f"your code {words} 7.0 MiB" in done.stderr


@pytest.mark.alone  # a neighbour's growth on the device would narrow the verdict
@pytest.mark.parametrize("ending", ["return", "_exit", "raw"])
def test_a_clean_job_passes(check, ending):
    done, _ = check(ENDING, "keep", ending, 0, status=0)
    assert done.stderr.startswith("cupool: no leaks")


@pytest.mark.parametrize(("scenario", "status"), [("keep", 0), ("grow", 23), ("free_twice", 23)])
def test_what_a_killed_worker_held_is_no_finding(check, scenario, status):
    _, report = check("sh", "-c", f"{ENDING} {scenario} kill 7; true", status=status)
    assert not report["complete"]


@pytest.mark.skipif(LINUX < (6, 15), reason="the kernel forgets how another's child ended")
def test_a_grandchild_that_leaves_by_a_raw_exit(check):
    script = f"{ENDING} keep raw 7; {ENDING} keep kill 2; true"
    _, report = check("sh", "-c", script, status=23)
    assert [each["reason"] for each in report["processes"]] == ["raw exit", "signal 9, Killed"]
    assert "leaked 7.0 MiB, and still holds 2.0 MiB" in report["headline"]


def test_it_waits_for_what_the_program_left_running(check):
    _, report = check("sh", "-c", f"(sleep 0.3; exec {ENDING} keep raw 7) &", status=23)
    assert report["totals"]["user_leaked_bytes"] == KEPT


def test_a_program_that_starts_anew_counts_twice(check):
    _, report = check(ENDING, "keep", "exec", 6, status=23)
    assert sorted(each["reason"] for each in report["processes"]) == ["exec", "raw exit"]
    assert report["totals"]["user_leaked_bytes"] == KEPT


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize(("more", "status"), [((), 23), (("terminate",), 0)])
def test_workers_of_multiprocessing(check, method, more, status):
    _, report = check(
        sys.executable, ROOT / "tests/command/workers.py", method, 4, *more, status=status
    )
    assert (len(report["processes"]), report["totals"]["user_leaked_bytes"]) == (3, 12 * MiB)


@pytest.mark.slow
def test_many_workers_get_one_screen(sim):
    script = f"for i in $(seq 200); do {ENDING} keep raw 0 & done; wait"
    done = sim.run(COMMAND, "check", "sh", "-c", script, preload=False)
    assert "200 processes: 200,000 allocations" in done.stderr
    assert len(done.stderr.splitlines()) <= 40


@pytest.mark.parametrize(("budget", "status"), [("7M", 23), ("8M", 0)])
def test_a_budget_for_the_peak(check, tmp_path, budget, status):
    (tmp_path / "rules").write_text("leak:keep\n")
    flags = f"--max-peak={budget}", f"--suppress={tmp_path}/rules"
    done, _ = check(*flags, ENDING, "keep", "raw", 7, status=status)
    assert ("over the budget of 7 MiB" in done.stderr) == bool(status)


def test_the_chosen_status_is_not_given_to_workers(check):
    done, _ = check("--leak-exit-code=9", "sh", "-c", f"{ENDING} keep return 1; echo $?", status=9)
    assert done.stdout == "0\n"


def test_captures_are_kept_on_request(check, tmp_path):
    check(f"--output={tmp_path}/%p.json", ENDING, "keep", "raw", 7, status=23)
    assert json_report(tmp_path)["totals"]["user_leaked_bytes"] == KEPT
    twice = f"{ENDING} keep raw 0; {ENDING} keep raw 0"
    done, _ = check(f"--output={tmp_path}/one", "sh", "-c", twice, status=2)
    assert "put %p in its name" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_passed_on(start, number):
    # Under nohup, the job would inherit an ignored SIGHUP.
    process = start("keep", "wait", "7", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    process.send_signal(number)
    assert process.wait(30) == 128 + number
    assert f"{KEPT} bytes in 7 blocks" in process.communicate()[1]


def test_control_c(start):
    terminal, its_side = pty.openpty()

    def take_the_terminal():
        os.setsid()
        os.close(os.open(os.ttyname(its_side), os.O_RDWR))
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = start("keep", "wait", "7", stdin=its_side, preexec_fn=take_the_terminal)
    os.write(terminal, b"\x03")
    assert f"{KEPT} bytes in 7 blocks" in process.communicate(timeout=30)[1]
    assert process.returncode == -signal.SIGINT


def test_a_job_outlives_a_killed_check(start, tmp_path):
    process = start("keep", "wait", "7")
    process.kill()
    process.wait()
    errors = process.communicate(timeout=30)[1]
    assert "your code leaked" in errors
    capture = Path(re.search(r"cupool report (\S+)", errors)[1])
    assert tmp_path in capture.parents
    assert json_report(capture.parent)["totals"]["user_leaked_bytes"] == KEPT


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["true"], 0, "no process of the job was seen to use CUDA"),
        (["no-such-program"], 127, "command not found"),
        (["--mode=pool", "true"], 2, "needs a mode that tracks"),
        (["--max-peak=lots", "true"], 2, "--max-peak=lots: expected"),
        (["--format=html", "true"], 2, "needs --report"),
        (["--report=/no/such/folder", "true"], 2, "No such file"),
    ],
)
def test_what_it_cannot_check(sim, arguments, status, words):
    assert words in sim.run(COMMAND, "check", *arguments, preload=False, status=status).stderr
