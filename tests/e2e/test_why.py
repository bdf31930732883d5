"""--why names what keeps the memory: see keeping.py."""

import os
import sys

import pytest
from harness import COMMAND, ROOT, MiB

PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]
SCRIPT = ROOT / "tests/e2e/keeping.py"
PATHS = {
    "global": "sessions[*]",
    "slot": "logger.history[*]",
    "attribute": "Trainer.outputs[*]",
    "closure": "append.<closure>.captured[*]",
    "traceback": "errors[*].__traceback__, as probabilities in fail()",
    "cycle": "a cycle of State.array",
}


@pytest.fixture(params=PYTHONS)
def why(request, sim):
    def run(way):
        done = sim.run(COMMAND, "run", "--why", request.param, SCRIPT, way, preload=False)
        assert (done.stdout, done.report["notices"]) == ("", [])
        return done

    return run


@pytest.mark.parametrize("way", PATHS)
def test_the_path_is_named(why, way):
    run = why(way)
    (site,) = run.report["sites"]
    assert site["kept_by"] == [{"path": PATHS[way], "bytes": 40 * MiB, "blocks": 40}]
    assert f"kept by {PATHS[way]}: 40 blocks" in " ".join(run.stderr.split())


@pytest.mark.parametrize("way", ["local", "thread"])
def test_locals_are_seen_while_they_grow(why, way):
    (site,) = why(way).report["sites"]
    assert site["kept_by"][0]["path"] == "batches[*] in in_a_local()"


def test_what_it_cannot_explain_is_counted(why):
    run = why("native")
    (site,) = run.report["sites"]
    assert (site["kept_by"], site["unexplained_bytes"]) == ([], 40 * MiB)
    assert "not explained: 40 blocks" in run.stderr


def test_a_look_leaves_nothing_behind(why):
    why("nothing")


def test_it_works_with_a_bare_preload(sim):
    (site,) = sim.python(SCRIPT, "global", WHY="on").report["sites"]
    assert site["kept_by"][0]["path"] == "sessions[*]"


def test_growth_in_python_suggests_it(sim):
    assert "--why" in sim.python(SCRIPT, "global").stderr


def test_a_program_without_python_is_told(sim):
    assert "needs a Python program" in sim.run("exiting", "restart", 0, WHY="on").stderr
