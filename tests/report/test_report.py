"""`cupool report` and `cupool diff`: their options, many processes, and a recorded run."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from harness import COMMAND, MiB, cupool, json_report
from report.captures import MAIN, Capture, flat, native, rise


def test_a_recorded_capture_of_format_1():
    """Of a Python script on the simulated driver, so its times mean nothing."""
    recorded = Path(__file__).with_name("recorded")
    done = cupool("report", recorded / "format1.json", env={"LC_ALL": "C"})
    assert done.stdout == (recorded / "format1.txt").read_text()


def test_a_recorded_capture_with_tensors_and_keepers():
    """Of the tutorial's PyTorch script, on an H100."""
    report = json_report(Path(__file__).with_name("recorded") / "format1_tensors.json")
    (leak,) = (site for site in report["tensors"] if site["kept_by"] and site["growing"])
    assert (leak["where"]["line"], leak["pool"]) == (10, "PyTorch")
    assert leak["kept_by"] == [{"path": "outputs[*]", "bytes": 800 * MiB, "blocks": 200}]
    assert sum(site["allocs"] for site in report["tensors"]) == 3005
    assert report["totals"]["allocs"] == 51 and report["object_sites"]
    assert {"tensors", "libraries"} <= {part["type"] for part in report["accounts"][0]["parts"]}


def at(function, line=1, folder="/src"):
    return native(function, f"{folder}/app.c", line)


@pytest.fixture
def varied():
    capture = Capture()
    capture.site(at("leaked"), MAIN, live=9, kind="pinned")
    capture.site(at("growth"), MAIN, allocs=100, rise=rise(range(0, 1000, 10), 1000), device=1)
    capture.site(at("peak"), MAIN, size=900 * MiB)
    capture.site(at("calls"), MAIN, allocs=5000)
    capture.site(at("time"), MAIN, driver_allocs=1, driver_alloc_ns=10**9, kind="managed")
    return capture


def names(report):
    return [site["where"]["function"] for site in report["sites"]]


@pytest.mark.parametrize("order", ["leaked", "growth", "peak", "calls", "time"])
def test_sorting(varied, order):
    assert names(varied.json("--sort", order, "--top", 1)) == [order]
    text = varied.report("--sort", order, "--top", 1)
    assert text.count("/src/app.c:1") == text.count(f"{order} /src/app.c:1") == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--kind", "pinned,managed"], ["leaked", "time"]),
        (["--device", "1"], ["growth"]),
        (["--match", "^p*k$"], ["peak"]),
        (["--match", "main", "--kind", "array"], []),
    ],
)
def test_filters_leave_the_totals_alone(varied, flags, expected):
    report, whole = varied.json(*flags), varied.json()
    assert names(report) == expected
    assert (report["totals"], report["headline"]) == (whole["totals"], whole["headline"])


def test_common_frames_are_shown_once():
    capture = Capture()
    for name in "first", "second":
        capture.site(at(name), at("loop"), at("run"), MAIN, live=1)
    text = capture.report("--stacks")
    assert text.count("run /src/app.c:1") == 1
    assert "the last 3 frames of the stack above" in text


@pytest.mark.parametrize(
    ("folder", "shown"),
    [("/src/gpu/", "/src/gpu/"), ("/home/me/solver/gpu/", "gpu/"), (f"/{'x' * 30}/", "")],
)
def test_the_files_of_one_folder_are_shortened_alike(folder, shown):
    capture, files = Capture(), ["a.c", "a_file_with_quite_a_long_name.c"]
    for file in files:
        capture.site(native("f", folder + file, 1), live=1)
    text = capture.report()
    for file in files:
        assert f" f {shown}{file}:1\n" in text


def test_source_is_quoted_unless_it_changed(tmp_path):
    source = tmp_path / "app.c"
    source.write_text("int a;\n    cudaMalloc(&p, n);\n")
    capture = Capture()
    capture.site(at("f", 2, tmp_path), live=1)
    assert "| cudaMalloc(&p, n);\n" in capture.report()
    os.utime(source, (0, capture.data["process"]["started"] + 60))
    assert "cudaMalloc" not in capture.report()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_only(varied, tmp_path, no_color, coloured):
    reader, terminal = pty.openpty()
    command = [COMMAND, "report", "--top", "1", varied.write(tmp_path / "a.json")]
    subprocess.run(command, stdout=terminal, env={"NO_COLOR": no_color}, check=True)
    assert (b"\x1b[" in os.read(reader, 4096)) == coloured
    os.close(reader)
    os.close(terminal)
    assert "\x1b" not in varied.report()


def test_output_goes_to_a_file_but_never_over_a_capture(varied, tmp_path):
    path = varied.write(tmp_path / "a.json")
    assert cupool("report", path, "-o", tmp_path / "out.txt").stdout == ""
    assert (tmp_path / "out.txt").read_text() == varied.report()
    assert cupool("report", path, "-o", path).returncode == 2
    assert path.read_text() == varied.text
    for view in "text", "json":
        done = cupool("report", path, "--format", view, "-o", "/dev/full")
        assert (done.returncode, "No space left" in done.stderr) == (2, True)


def test_ranks_merge_by_source_line_and_the_odd_one_stands_out(tmp_path):
    for rank in range(4):
        capture = Capture(rank=rank, pid=100 + rank)
        capture.site(at("load"), at(f"path{rank}"), live=1, device=rank)
        capture.site(at("log", 9), allocs=50, live=50 if rank == 2 else 0)
        capture.write(tmp_path / f"cupool.app.{rank}.json")
    (tmp_path / "config.json").write_text("{}")
    report = json_report(tmp_path)
    sites = [(s["where"]["function"], s["allocs"], s["device"]) for s in report["sites"]]
    assert sites == [("log", 200, 0), ("load", 4, None)]
    assert [p["rank"] for p in report["processes"] if p["stands_out"]] == [2]
    text = flat(cupool("report", tmp_path).stdout)
    assert "only in rank 2" in text
    assert "in 4 of 4 processes, 1 MiB each" in text
    assert "stand out app, pid 102, rank 2 on node: leaked 51 MiB" in text


def test_ranks_that_share_a_device_do_not_add_up_its_growth(tmp_path):
    for rank, growth in enumerate([300, 500, 400]):
        devices = [{"device": 0, "unexplained_growth_bytes": growth * MiB}]
        Capture(rank=rank, pid=100 + rank, devices=devices).write(tmp_path / f"{rank}.json")
    assert "grew by 500 MiB that no block explains" in cupool("report", tmp_path).stdout


def test_watch_follows_a_job_until_it_exits(tmp_path):
    def publish(complete, blocks):
        capture = Capture(complete=complete)
        capture.site(MAIN, live=blocks)
        capture.write(tmp_path / "next").rename(tmp_path / "cupool.app.1.json")

    command = ["timeout", "60", COMMAND, "report", "--watch", tmp_path]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as job:
        assert "waiting for captures" in job.stdout.readline()
        publish(False, 1)
        assert "still holds 1 MiB" in job.stdout.readline()
        publish(True, 2)
        assert "leaked 2 MiB" in job.stdout.read()
    assert job.returncode == 0


def changes(tmp_path, before, after):
    paths = before.write(tmp_path / "a.json"), after.write(tmp_path / "b.json")
    sites = json.loads(cupool("diff", "--format", "json", *paths).stdout)["sites"]
    found = [(site["where"]["line"], site["delta_bytes"] // MiB) for site in sites]
    return found, flat(cupool("diff", *paths).stdout)


def test_diff_of_two_moments_shows_only_what_piled_up(tmp_path):
    before, after = Capture(complete=False), Capture(complete=False)
    after.data["process"]["started"] = before.data["process"]["started"]
    for capture, loads in (before, 5), (after, 25):
        capture.site(at("load", 1), live=loads)
        capture.site(at("load", 2), live=loads, size=2 * MiB)
        capture.site(at("load", 3), allocs=loads)
        capture.site(at("weights", 4), live=7)
    found, text = changes(tmp_path, before, after)
    assert found == [(2, 40), (1, 20)]
    assert "2 lines changed, holding 60 MiB more" in text
    assert "app.c:3" not in text
    assert "weights" not in text


@pytest.mark.parametrize(
    ("new_lines", "expected"),
    [
        ([(12, 1, 5), (14, 2, 3)], []),
        ([(12, 1, 0), (14, 2, 3)], [(12, -5)]),
        ([(10, 8, 1), (12, 1, 5), (14, 2, 3)], [(10, 8)]),
        ([(10, 2, 3)], [(10, -5)]),
    ],
)
def test_diff_of_two_builds_follows_lines_that_moved(tmp_path, new_lines, expected):
    before, after = Capture(pid=1), Capture(pid=2)
    for capture, lines in (before, [(10, 1, 5), (12, 2, 3)]), (after, new_lines):
        for line, size, live in lines:
            capture.site(at("load", line, f"/build{id(capture)}"), size=size * MiB, live=live)
    assert changes(tmp_path, before, after)[0] == expected


@pytest.mark.parametrize("told_by", ["what they leak", "their text"])
def test_diff_names_the_deleted_one_of_three_like_lines(tmp_path, told_by):
    before, after = Capture(pid=1), Capture(pid=2)
    for capture, names in (before, "abc"), (after, "bc"):
        for line, name in enumerate(names, 10):
            capture.site(at("load", line), live=int(name == "a" or told_by == "their text"))
            if told_by == "their text":
                text = {"file": at("load", line)["names"][0]["file"], "line": line, "text": name}
                capture.data.setdefault("sources", []).append(text)
    assert changes(tmp_path, before, after)[0] == [(10, -1)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["report"], "needs a capture"),
        (["report", "--sort", "size", "x"], "--sort size: expected leaked, growth"),
        (["report", "--top", "-1", "x"], "--top -1: expected a number"),
        (["report", "--kind", "device,", "x"], "expected device, pinned"),
        (["report", "x", "--format"], "--format needs a value"),
        (["report", "--frob"], "unknown flag --frob"),
        (["diff", "x"], "two captures"),
        (["diff", "--format", "html", "x", "y"], "expected text or json"),
    ],
)
def test_bad_usage(arguments, cause):
    done = cupool(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize("command", ["report", "diff", "explain"])
def test_help(command):
    assert cupool(command, "--help").stdout.startswith(f"usage: cupool {command} ")
