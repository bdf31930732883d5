"""Runs bystander.c, and says what it does when nothing disturbs it."""

import re

from harness import line_of

STATUS = 7
OUTPUT = "started\ndone\n"
LEAKED_BYTES = 1234
ALLOCATIONS = 17
LEAK = f"bystander.c:{line_of('tests/stress/bystander.c', 'the leak')}"


def run_bystander(sim, *mishaps, program="bystander", **keywords):
    """Checks that the program saw nothing unusual."""
    run = sim.run(program, "run", *mishaps, status=STATUS, **keywords)
    assert run.stdout == OUTPUT
    return run


def warnings(run, pattern="cannot "):
    return re.findall(rf"^cupool: .*{pattern}.*", run.stderr, re.MULTILINE)
