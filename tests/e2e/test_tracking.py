"""What the report says of a C program."""

import csv
import json
import signal
import socket

import pytest
from harness import MiB, cupool, json_report, line_of

SOURCE = "tests/programs/leaks.c"
sanitize = pytest.mark.sanitize


def line(comment):
    return line_of(SOURCE, f"/* {comment} */")


def at(comment):
    return f"leaks.c:{line(comment)}"


def by_line(report):
    return {site["where"]["line"]: site for site in report["sites"]}


def before_the_program_goes_on(run):
    return run.stderr[: run.stderr.index("the program goes on")]


@sanitize
def test_a_leak_through_a_helper(driver):
    run = driver.run("leaks", "forgetful_library")
    (site,) = run.report["sites"]
    assert (site["verdict"], site["leaked_blocks"], site["leaked_bytes"]) == ("leaked", 99, 99000)
    assert (site["where"]["function"], site["where"]["line"]) == ("helper", line("the helper"))
    assert [frame["function"] for frame in site["frames"][1:3]] == ["set", "forgetful_library"]
    assert at("the helper") in run.stderr
    assert at("the caller of set") in run.stderr
    assert run.stdout == ""
    assert len(run.stderr.splitlines()) <= 40


@sanitize
def test_counts_and_histograms(driver):
    report = driver.run("leaks", "clean").report
    (site,) = report["sites"]
    assert (site["allocs"], site["frees"], site["verdict"]) == (30, 30, "freed")
    assert (site["bytes"], site["peak_bytes"]) == (50 * MiB + 60000, 5 * MiB)
    assert site["sizes"] == [{"le": 4096, "count": 20}, {"le": 8 * MiB, "count": 10}]
    assert sum(bucket["count"] for bucket in site["lifetimes_us"]) == 30
    assert (report["totals"]["hits"], report["totals"]["misses"]) == (28, 2)
    assert report["totals"]["peak_reserved_bytes"] == 6 * MiB + 3072


def test_a_lifetime_is_no_shorter_than_the_sleep_within_it(sim):
    (site,) = sim.run("leaks", "lifetimes").report["sites"]
    assert 131072 <= site["lifetimes_us"][0]["le"] < 100_000_000


def test_who_held_what_at_the_peak(sim):
    run = sim.run("leaks", "peak")
    shares = {number: site["at_peak_bytes"] for number, site in by_line(run.report).items()}
    assert shares == {
        line("held at the peak"): 3 * MiB,
        line("makes the peak"): 10 * MiB,
        line("after the peak"): 0,
    }
    assert max(run.capture["timeline"]["live_bytes"]) == 13 * MiB


@sanitize
def test_every_kind_of_memory(driver):
    sites = driver.run("leaks", "every_kind").report["sites"]
    assert sorted((site["kind"], site["leaked_bytes"]) for site in sites) == [
        ("array", (32 + 8 + 2) * 4),
        ("array", 800),
        ("async", 1005),
        ("device", 1001),
        ("managed", 1004),
        ("pinned", 1002),
        ("registered", 1003),
        ("virtual", 2 * MiB),
    ]
    assert {(site["allocs"], site["frees"]) for site in sites} == {(2, 1)}


def test_each_device_has_its_sites(sim):
    sites = sim.run("leaks", "two_devices", env={"CUSIM_DEVICES": 2}).report["sites"]
    assert {site["device"]: site["leaked_bytes"] for site in sites} == {0: 100, 1: 101}


@pytest.mark.alone
def test_kept_streams_are_not_a_clean_run(driver):
    run = driver.run("leaks", "streams")
    live = {
        name: counts["live"] for name, counts in run.capture["objects"].items() if counts["live"]
    }
    assert live == {"contexts": 1, "streams": 2000, "events": 1, "modules": 2}
    assert run.capture["devices"][0]["unexplained_growth_bytes"] > MiB
    assert "2,000 streams" in run.stderr
    assert "no block explains" in run.stderr


def test_a_run_with_no_allocation_says_so(sim):
    assert "no allocation was seen" in sim.run("leaks", "nothing").stderr


def test_a_diff_of_two_moments_shows_the_leaking_lines(sim):
    folder = sim.run("leaks", "server", status=-9).folder
    done = cupool("diff", "--format", "json", folder / "before.json", folder / "after.json")
    assert set(by_line(json.loads(done.stdout))) == {line("the weights"), line("the index")}


@sanitize
@pytest.mark.parametrize("mode", ["full", "track"])
def test_a_double_free_is_explained_at_once_and_once(driver, mode):
    run = driver.run("leaks", "double_free", MODE=mode)
    message = before_the_program_goes_on(run)
    assert message.count("double free") == 1
    for comment in "the helper", "the first free", "the second free":
        assert at(comment) in message
    assert run.report["totals"]["invalid_frees"] == 50


def test_an_interior_free_names_its_block(driver):
    message = before_the_program_goes_on(driver.run("leaks", "interior_free"))
    assert at("the helper") in message
    assert at("the interior free") in message


def test_already_registered_names_the_first_registration(driver):
    run = driver.run("leaks", "registered_twice")
    message = before_the_program_goes_on(run)
    for text in at("the first registration"), at("the second registration"), run.stdout.strip():
        assert text in message


@sanitize
def test_out_of_memory_names_the_holders_and_does_not_flood(sim):
    run = sim.run("leaks", "probe_for_the_limit", env={"CUSIM_MEMORY": "1G"})
    message = before_the_program_goes_on(run)
    assert message.count("out of memory") == 1
    for text in at("the probe"), at("the helper"), "1073741824", "600 MiB live":
        assert text in message
    assert run.capture["totals"]["out_of_memory"] > 500


@pytest.mark.parametrize(
    ("how", "status"),
    [("SIGKILL", -signal.SIGKILL), ("SIGTERM", -signal.SIGTERM), ("abort", -signal.SIGABRT)],
)
def test_a_killed_job_leaves_a_recent_capture(driver, how, status):
    report = driver.run("leaks", "die", how, 400, status=status, INTERVAL="50ms").report
    assert (report["complete"], report["totals"]["leaked_blocks"]) == (False, 2)
    assert set(by_line(report)) == {line("the helper")}


def test_a_job_killed_at_once_has_its_first_block_on_file(sim):
    assert sim.run("leaks", "die", "SIGKILL", 0, status=-9).report["totals"]["leaked_blocks"] >= 1


@pytest.mark.parametrize("how", ["_exit", "quick_exit"])
def test_an_abrupt_exit_saves_everything(driver, how):
    run = driver.run("leaks", "die", how, 0, status=3, INTERVAL="off")
    assert (run.report["complete"], run.report["totals"]["leaked_blocks"]) == (False, 2)


def test_no_signal_is_taken_unasked(sim):
    sim.run("leaks", "no_handlers")


@pytest.mark.parametrize(
    "variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", "RANK"]
)
def test_host_and_rank(sim, variable):
    env = {"SLURM_PROCID": 1, variable: 5, "JOB": "a b"}
    run = sim.run("leaks", "clean", OUTPUT="%e-%h-%r-%q{JOB}-100%%.json", env=env)
    host = socket.gethostname()
    process = json.loads((run.folder / f"leaks-{host}-5-a b-100%.json").read_text())["process"]
    assert (process["rank"], process["host"]) == (5, host)


@pytest.mark.parametrize(("own", "expected"), [(0, 23), (4, 4)])
def test_the_leak_exit_code(sim, own, expected):
    run = sim.run("leaks", "leak_and_exit", own, LEAK_EXIT_CODE=23, status=expected)
    assert run.stdout == "done\n"


def test_suppressed_leaks_are_counted_and_pass(sim, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text("# known\nleak:^set$\n")
    run = sim.run("leaks", "forgetful_library", LEAK_EXIT_CODE=23, SUPPRESS=rules)
    assert [site["verdict"] for site in run.report["sites"]] == ["suppressed"]
    assert "^set$" in run.stderr


@sanitize
def test_the_trace(sim):
    run = sim.run("leaks", "clean", TRACE="calls.csv")
    with (run.folder / "calls.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:6] == ["Thread", "Time", "Action", "Pointer", "Size", "Stream"]
    assert [row["Action"] for row in rows] == ["allocate", "free"] * 30
    assert sum(int(row["Hit"]) for row in rows) == 28
    assert [(int(row["Live"]), int(row["Idle"])) for row in rows[:3]] == [
        (5 * MiB, 0),
        (0, 6 * MiB),
        (3000, 6 * MiB),
    ]
    assert {int(row["Site"]) for row in rows} == {run.report["sites"][0]["id"]}
    replayed = json.loads(cupool("replay", "--format", "json", run.folder / "calls.csv").stdout)
    assert replayed["passes"][0]["hits"] == 28


@pytest.mark.parametrize("mode", ["pool", "off"])
def test_modes_without_tracking_leave_nothing(sim, mode):
    run = sim.run("leaks", "forgetful_library", MODE=mode, LEAK_EXIT_CODE=23)
    assert (run.stderr, list(run.folder.iterdir())) == ("", [])


def test_the_report_without_a_file_and_the_file_without_a_report(sim):
    run = sim.run("leaks", "forgetful_library", OUTPUT="none", LOG="%e.log")
    assert [path.name for path in run.folder.iterdir()] == ["leaks.log"]
    assert at("the helper") in (run.folder / "leaks.log").read_text()
    assert run.stderr == ""
    run = sim.run("leaks", "forgetful_library", LOG="none", LEAK_EXIT_CODE=23, status=23)
    assert (run.stderr, json_report(*run.captures)["complete"]) == ("", True)


@pytest.mark.parametrize("depth", [0, 2])
def test_stack_depth(sim, depth):
    run = sim.run("leaks", "forgetful_library", STACK_DEPTH=depth)
    assert max(len(stack["native"]) for stack in run.capture["stacks"]) == depth
    assert run.report["totals"]["leaked_bytes"] == 99000


def test_bad_settings_get_one_warning_each_and_the_default(sim):
    run = sim.run("leaks", "clean", MAX_CACHED="lots", MAX_CAHCED="1G")
    assert run.stderr.count("CUPOOL_MAX_CACHED=lots: expected a size") == 1
    assert run.stderr.count("CUPOOL_MAX_CAHCED=1G: no such option") == 1
    assert run.report["totals"]["hits"] == 28
