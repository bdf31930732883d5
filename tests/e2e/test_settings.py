"""Settings as people type them."""

import pytest
from harness import cupool


def files_of(run):
    return {path.name for path in run.folder.iterdir()}


@pytest.mark.parametrize("word", ["off", "OFF", "no", "false", "0", "none", " None\r", "/dev/null"])
def test_a_word_for_off_names_no_file(sim, word):
    run = sim.run("exiting", "restart", 0, LOG=word, OUTPUT=word, TRACE=word, SUPPRESS=word)
    assert (run.stdout, run.stderr, files_of(run)) == ("", "", set())


@pytest.mark.parametrize("name", ["stdout", "/dev/stdout", "/dev/fd/1", "-"])
def test_the_log_on_standard_output(sim, name):
    run = sim.run("exiting", "restart", 0, LOG=name, OUTPUT="none")
    assert "1 MiB" in run.stdout
    assert (run.stderr, files_of(run)) == ("", set())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TRACE", "1"),
        ("TRACE", "on"),
        ("TRACE", "stdout"),
        ("OUTPUT", "/dev/stderr"),
        ("LOG", "2"),
        ("LIMIT", "0.5"),
        ("MAX_CACHED", "1.5"),
    ],
)
def test_what_is_unclear_is_refused(sim, name, value):
    run = sim.run("exiting", "restart", 0, **{name: value})
    assert f"ignoring CUPOOL_{name}={value}: expected" in run.stderr
    assert files_of(run) == {path.name for path in run.captures}
    flag = "--" + name.lower().replace("_", "-")
    assert "expected" in cupool("run", f"{flag}={value}", "true").stderr


def test_a_path_in_the_home_folder(sim, tmp_path):
    sim.run("exiting", "restart", 0, OUTPUT="~/mine.json\r", env={"HOME": tmp_path})
    assert (tmp_path / "mine.json").exists()


def test_a_limit_of_nothing_is_named(sim):
    assert "CUPOOL_LIMIT is 0 B" in " ".join(
        sim.run("exiting", "restart", 0, status=1, LIMIT=0).stderr.split()
    )


def test_a_limit_can_be_off(sim):
    assert "ignoring" not in sim.run("exiting", "restart", 0, LIMIT="off").stderr
