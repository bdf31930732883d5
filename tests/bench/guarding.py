"""Measures the guard beside compute-sanitizer: what each finds, and what each costs."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from bench.whole import MODELS, PROGRAMS, contest
from gpu.commands import command_for

CHECKERS = ("guard", "guard=launch", "compute-sanitizer")
GUARDED = {
    f"{title}, checked": (program, steps, ("bare", *CHECKERS))
    for title, steps in (
        ("Thrust sort and reduce", 50),
        ("PyCUDA arrays", 25),
        ("CuPy FFTs with free_all_blocks", 25),
        ("PyTorch transformer training", 1),
    )
    for program in [(PROGRAMS | MODELS)[title][0]]
}
EACH_TENSOR = {
    f"{title}, each tensor guarded": (program, steps, ("bare", "see-through guard"))
    for title, (program, steps, _) in MODELS.items()
}


def stray_writes(folder):
    captures = [json.loads(path.read_text()) for path in folder.glob("cupool.*.json")]
    return [event for capture in captures for event in capture["events"] if not event["error"]]


def steps(runner, results):
    play_without_findings(runner, results, GUARDED)


def each_tensor(runner, results):
    play_without_findings(runner, results, EACH_TENSOR)


def play_without_findings(runner, results, programs):
    with contest(runner, results, programs) as ready:
        pass
    for title, players in ready.items():
        with results.attempt(title):
            if found := [event for each in players for event in stray_writes(each.folder)]:
                raise RuntimeError(f"the guard found {found}")


def planted(runner, results):
    def check(bug, checker):
        command, variables = command_for("planted", checker)
        start = time.perf_counter()
        run = runner.bare(*command, bug, env=variables, status=None)
        results.add(f"planted.seconds.{bug}", checker, time.perf_counter() - start)
        logs = "".join(path.read_text() for path in run.folder.glob("sanitizer.log"))
        found = bool(stray_writes(run.folder)) or "========= Invalid" in logs
        results.add(f"planted.found.{bug}", checker, found)

    bugs = runner.bare(*command_for("planted", "bare")[0]).stdout.split()
    with ThreadPoolExecutor(4) as pool:
        for checker in CHECKERS:
            list(pool.map(check, bugs, [checker] * len(bugs)))
