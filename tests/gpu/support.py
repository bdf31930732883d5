"""What the GPU tests share: starting the programs, and finding a source line in a report."""

import importlib.util
import json
import shutil
from pathlib import Path

import pytest
from gpu.commands import FOLDER, command_for
from gpu.native import MissingError
from harness import line_of


def need_tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def need_package(name):
    if not importlib.util.find_spec(name):
        pytest.skip(f"{name} is not installed")


def launch(runner, how, program, *arguments, under=(), env=None, **keywords):
    """Runs a program as `command_for` does; `under` is a launcher."""
    try:
        command, variables = command_for(program, how)
    except MissingError as error:
        pytest.skip(str(error))
    variables = variables | (env or {})
    return runner.run(
        *under, *command, *arguments, preload=how == "preload", env=variables, **keywords
    )


def digests(run):
    """What the rounds of a whole program computed."""
    lines = [line for line in run.stdout.splitlines() if line.startswith('{"digest"')]
    assert lines, run.stdout + run.stderr
    return [json.loads(line)["digest"] for line in lines]


def hit_rate(run):
    totals = run.report["totals"]
    return totals["hits"] / totals["allocs"]


def place(site):
    where = site["where"] or {}
    return Path(where.get("file") or "").name, where.get("line")


def marked(source, marker):
    return source, line_of(FOLDER / source, marker)


def all_sites(run):
    return run.report["tensors"] + run.report["sites"]


def sites_at(run, source, marker):
    sites = [site for site in all_sites(run) if place(site) == marked(source, marker)]
    assert sites, f"nothing at {marked(source, marker)}\n{run.stderr}"
    return sites


def alarms(run):
    return [site for site in all_sites(run) if site["verdict"] in ("leaked", "growing")]
