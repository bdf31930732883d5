"""What the library's user reads: the exit report, and messages at the moment of misuse."""

import json
import resource

import pytest
from harness import GiB, MiB, cupool, json_report
from report.captures import MAIN, Capture, flat, native, rise

HELPER, SET = native("helper", "/src/lib.c", 12), native("set", "/src/lib.c", 20)


def leaky():
    capture = Capture()
    capture.site(HELPER, SET, MAIN, allocs=100, live=99)
    return capture


def test_a_leak_is_shown_with_its_bytes_and_callers():
    done = leaky().explain()
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("cupool: your code leaked 99 MiB in 99 blocks\n")
    assert (
        f"leaked 99 MiB helper /src/lib.c:12 {99 * MiB} bytes in 99 blocks of device memory "
        "called from set lib.c:20 < main app.c:40"
    ) in flat(done.stderr)


def test_one_line_is_one_entry_in_text_but_keeps_its_stacks_in_json():
    capture = leaky()
    capture.site(HELPER, SET, MAIN, live=1)
    capture.site(HELPER, MAIN, reclaimed=3)
    text = flat(capture.explain().stderr)
    assert f"{103 * MiB} bytes in 103 blocks of device memory, 3 reclaimed by teardown" in text
    sites = capture.json()["sites"]
    assert [(s["leaked_blocks"], s["reclaimed"]) for s in sites] == [(100, False), (3, True)]
    assert sites[0]["sizes"] == [{"le": MiB, "count": 101}]


def test_no_list_has_two_rows_that_read_the_same():
    capture = Capture()
    plan, work = (native(name, module="/cuda/libcufft.so.12") for name in ("plan", "work"))
    capture.site(plan, MAIN, live=2)
    capture.site(work, MAIN, size=4 * MiB)
    capture.site(plan, MAIN, live=2, kind="pinned")
    peak = capture.report().split("Peak")[1].split("\n\n")[0]
    assert [flat(row) for row in peak.splitlines()[1:]] == [
        "6 MiB 75% main /src/app.c:40 via cuFFT",
        "2 MiB 25% main /src/app.c:40 via cuFFT, pinned",
    ]


def test_an_unfinished_run_has_not_leaked():
    capture = Capture(complete=False)
    capture.site(MAIN, live=1)
    text = capture.report()
    assert "still held" in text
    assert "leaked" not in text


def test_trifles_are_left_to_the_full_report():
    capture = Capture()
    library = native("call", module="/cuda/libcudnn.so.9")
    capture.site(library, MAIN, live=2)
    capture.site(library, HELPER, live=1, size=4)
    assert "helper" not in capture.explain().stderr
    assert capture.report().count("helper") == 3


def test_a_crowded_report_fits_one_screen():
    capture = Capture(objects={"streams": {"created": 2000, "live": 2000}}, notices=["word " * 30])
    for i in range(30):
        frame = native(f"name{i}" * 30, "/very/long/folder" * 9 + "/file.cu", 1000 + i)
        sizes = [[1 << bit, bit] for bit in range(8, 36)]
        capture.site(frame, frame, MAIN, live=9, sizes=sizes, rise=rise(range(0, 1000, 9), 1000))
        capture.site(native(None, module="/cuda/libcudnn.so.9"), frame, live=1, allocs=99, hits=9)
        capture.event("invalid_free", "cuMemFree", "CUDA_ERROR_INVALID_VALUE", frame, address="0x1")
    lines = capture.explain().stderr.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert "more lines" in " ".join(lines)


def test_objects_and_unexplained_growth_spoil_a_clean_bill():
    capture = Capture(
        objects={"streams": {"created": 2000, "live": 2000}},
        devices=[{"device": 0, "unexplained_growth_bytes": GiB}],
    )
    capture.site(MAIN)
    done = capture.explain()
    assert done.returncode == 0
    assert "no leaks" not in done.stderr
    assert "2,000 streams were not destroyed" in done.stderr
    assert "grew by 1 GiB that no block explains" in done.stderr


STREAMS = {"objects": {"streams": {"created": 2000, "reclaimed": 2000}}}
UNEXPLAINED = {"devices": [{"device": 0, "unexplained_growth_bytes": GiB}]}


@pytest.mark.parametrize(
    ("members", "allocates", "headline"),
    [
        (STREAMS, False, "2,000 streams were not destroyed; CUDA ran but no allocation was seen"),
        (STREAMS, True, "2,000 streams were not destroyed; no leaked blocks in your code"),
        (UNEXPLAINED, True, "no leaked blocks in your code"),
        (UNEXPLAINED, False, "CUDA ran but no allocation was seen"),
    ],
)
def test_the_headline_leads_with_the_fault(members, allocates, headline):
    capture = Capture(**members)
    if allocates:
        capture.site(MAIN)
    assert capture.json()["headline"] == headline


def test_only_objects_that_were_left_are_listed():
    assert "Objects" not in Capture(**UNEXPLAINED).report()
    capture = Capture(objects={"contexts": {"live": 1}, "streams": {"live": 1, "reclaimed": 1999}})
    assert "Objects  not destroyed: 1 context, 2,000 streams\n" in capture.explain().stderr
    assert '"1 context, 2,000 streams"' in capture.report("--format", "html")


def test_seeing_nothing_is_said():
    assert Capture().explain().stderr.startswith("cupool: CUDA ran but no allocation was seen\n")


def test_a_slow_first_call_does_not_swell_the_time_saved():
    capture = Capture()
    large = {"size": 16 * MiB, "driver_alloc_ns": 10**8}
    capture.site(MAIN, allocs=1001, hits=1000, driver_allocs=1, **large)
    assert capture.json()["totals"]["saved_ns"] == 0
    assert "sav" not in capture.explain().stderr
    capture.site(MAIN, allocs=2, driver_allocs=2, fastest_alloc_ns=40_000, **large)
    assert capture.json()["totals"]["saved_ns"] == 1000 * 60_000


@pytest.mark.parametrize("size", [1024, 1024 * MiB])
def test_no_time_saved_is_given_where_a_call_costs_anything(size):
    capture = Capture()
    capture.site(MAIN, allocs=1010, hits=1000, size=size, driver_allocs=10, driver_alloc_ns=10**6)
    assert "sav" not in capture.explain().stderr


def test_time_saved_leaves_out_the_wait_in_frees():
    capture = Capture()
    times = {"driver_allocs": 3, "driver_alloc_ns": 600_000, "driver_frees": 1, "size": 2 * MiB}
    capture.site(MAIN, allocs=10_001, hits=10_000, driver_free_ns=10**9, **times)
    assert "saving an estimated 3 s" in flat(capture.explain().stderr)


def test_the_pool_says_which_allocations_it_counts():
    capture = Capture(pool={"decayed": 1, "flushed": 2})
    capture.site(MAIN, allocs=4, hits=3)
    capture.site(MAIN, allocs=600, misses=0, kind="virtual")
    text = capture.explain().stderr
    assert "3 of 4 cacheable allocations came from the cache (75.0%)" in text
    assert "; blocks returned: 1 decayed, 2 flushed\n" in text


REPEATED = {"allocs": 100, "driver_allocs": 100, "driver_alloc_ns": 100_000_000}


@pytest.mark.parametrize(
    ("members", "site", "advice"),
    [
        ({}, REPEATED | {"kind": "registered", "repeats": 99}, "MAX_CACHED_REGISTERED=2M"),
        ({"pool": {"evicted": 99}}, REPEATED, "99 ms at app.c:40: a higher CUPOOL_MAX_CACHED "),
        ({"pool": {"evicted": 99}}, REPEATED | {"kind": "pinned"}, "CUPOOL_MAX_CACHED_HOST"),
        ({"pool": {"decayed": 99}}, REPEATED, "CUPOOL_DECAY"),
        ({"options": {"MODE": "track"}}, REPEATED, "Without CUPOOL_MODE=track"),
        ({}, {}, "gains this program nothing"),
    ],
)
def test_advice(members, site, advice):
    capture = Capture(**members)
    capture.site(MAIN, **site)
    (sentence,) = capture.json()["advice"]
    assert advice in sentence


@pytest.mark.parametrize(("function", "advised"), [("main", True), (None, False)])
def test_building_with_g_is_no_cure_for_a_lost_binary(function, advised):
    capture = Capture()
    capture.site(native(function, module="/absent/app"), live=1)
    text = capture.report()
    assert ("Build app with -g" in text, "cannot be read" in text) == (advised, not advised)


def test_a_pool_that_works_needs_no_advice():
    capture = Capture()
    capture.site(MAIN, allocs=100, hits=99, driver_allocs=1, driver_alloc_ns=1000)
    assert capture.json()["advice"] == []


def event_text(capture, index):
    done = capture.explain("--event", index)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("cupool: ")
    return flat(done.stderr)


@pytest.mark.parametrize("request_bytes", [8 * GiB, 2**64 - 1])
def test_out_of_memory_names_the_holders_on_that_device(request_bytes):
    capture = leaky()
    capture.site(SET, live=500, device=1)
    capture.site(SET, live=500, kind="pinned")
    memory = {"free_bytes": MiB, "total_bytes": GiB, "live_bytes": 99 * MiB, "idle_bytes": 0}
    failure = "out_of_memory", "cuMemAlloc", "CUDA_ERROR_OUT_OF_MEMORY"
    text = event_text(capture, capture.event(*failure, MAIN, bytes=request_bytes, memory=memory))
    assert f"({request_bytes} bytes)" in text
    assert "1 MiB free of 1 GiB; this process has 99 MiB live and 0 B idle" in text
    assert text.endswith("held by: 99 MiB 100% helper /src/lib.c:12 < set lib.c:20 < main app.c:40")


def test_a_double_free_names_three_lines():
    capture = Capture()
    block = {"site": capture.site(HELPER), "address": "0x700", "bytes": MiB}
    failure = "double_free", "cuMemFree", "CUDA_ERROR_INVALID_VALUE"
    details = {"address": "0x700", "block": block, "freed_stack": capture.stack(SET)}
    assert event_text(capture, capture.event(*failure, MAIN, **details)).endswith(
        "cuMemFree of 0x700 gave CUDA_ERROR_INVALID_VALUE allocated at helper /src/lib.c:12 "
        "first freed at set /src/lib.c:20 freed again at main /src/app.c:40"
    )
    (event,) = capture.json()["events"]
    lines = [part["where"]["line"] for part in (event["block"], event["first_free"], event)]
    assert lines == [12, 20, 40]
    assert "double free" in capture.explain().stderr


def test_already_registered_names_the_range_and_its_line():
    capture = Capture()
    block = {"site": capture.site(HELPER, live=1), "address": "0x700", "bytes": 8192}
    failure = "already_registered", "cuMemHostRegister", "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED"
    text = event_text(capture, capture.event(*failure, MAIN, address="0x800", block=block))
    assert "first registered at helper /src/lib.c:12 that was 8192 bytes at 0x700" in text


def test_a_missing_event_is_a_failure():
    done = leaky().explain("--event", 0)
    assert (done.returncode, done.stderr) == (2, "cupool: standard input: there is no event 0\n")


def test_saving_keeps_unknown_keys_and_the_suppressions(tmp_path):
    (tmp_path / "rules").write_text("leak:^set$\n")
    capture, path = leaky(), tmp_path / "out.json"
    capture.data["future"] = [1, 2]
    done = capture.explain("--save", path, "--suppress", tmp_path / "rules")
    assert done.returncode == 0
    assert f"cupool report {path}" in done.stderr
    assert json.loads(path.read_text()) == capture.data | {"suppressions": ["^set$"], "sources": []}
    assert json_report(path)["sites"][0]["verdict"] == "suppressed"

    again = tmp_path / "again.json"
    cupool("explain", "--save", again, "--suppress", tmp_path / "rules", input=path.read_text())
    assert json.loads(again.read_text()) == json.loads(path.read_text())


def test_saving_does_not_follow_a_planted_link(tmp_path):
    victim, path = tmp_path / "victim", tmp_path / "out.json"
    victim.write_text("precious")
    path.symlink_to(victim)
    leaky().explain("--save", path)
    assert victim.read_text() == "precious"
    assert json_report(path)["totals"]["leaked_blocks"] == 99


def test_a_failed_save_keeps_the_old_capture_and_the_report(tmp_path):
    path = tmp_path / "out.json"
    path.write_text("old")
    done = leaky().explain(
        "--save", path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert done.returncode == 1
    assert done.stderr.count(str(path)) == 1
    assert "cannot save" in done.stderr
    assert "helper /src/lib.c:12" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_bad_suppression_file_does_not_cost_the_report(tmp_path):
    (tmp_path / "rules").write_text("leak:helper\nhelper\n")
    done = leaky().explain("--suppress", tmp_path / "rules")
    assert done.returncode == 1
    assert done.stderr.count("rules: line 2: expected leak:PATTERN") == 1
    assert "helper /src/lib.c:12" in done.stderr


def test_control_characters_never_reach_the_terminal():
    evil = "a\x1b[2J\n\x9b\u202eb"
    capture = Capture(notices=[evil])
    capture.data["process"]["program"] = evil
    capture.site(native(evil, evil, 1), native(evil, module=evil), live=1)
    for text in capture.explain().stderr, capture.report("--stacks"):
        assert "a?[2J???b" in text
        assert text.replace("\n", "").isprintable()
    assert capture.report("--format", "json").isascii()
    assert capture.json()["sites"][0]["where"]["function"] == evil
