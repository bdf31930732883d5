"""`cupool replay`: its figures, and the traces that it reads and refuses."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from harness import COMMAND, ROOT, GiB, MiB, cupool

TRACES = Path(__file__).parent / "traces"
SIMPLE = "Action,Pointer,Size\nallocate,0x1,4194304\nfree,0x1,4194304\nallocate,0x2,3145728\n"


def replay_file(path, *flags):
    done = cupool("replay", "--format", "json", *flags, path)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def replay(content, *flags):
    Path("trace.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return replay_file("trace.csv", *flags)


def first_pass(content, *flags):
    return replay(content, *flags)["passes"][0]


def trace(*rows, columns=""):
    """Each row is an action, a pointer, MiB, and a value for each further column."""
    lines = [",".join([a, hex(p), str(size * MiB), *map(str, rest)]) for a, p, size, *rest in rows]
    return "\n".join([f"Action,Pointer,Size{columns}", *lines, ""])


# The bounds come from an independent simulation of the policy.
@pytest.mark.parametrize(
    ("name", "reserved"),
    [("torch_gpt", 1.96), ("torch_resnet", 1.31), ("cupy_analytics", 3.09), ("thrust", 1.05)],
)
def test_recorded_programs(name, reserved):
    result = replay_file(TRACES / f"{name}.csv.gz", "--passes=2")
    assert result["passes"][1]["hit_rate"] >= 0.995
    assert 1 <= round(result["reserved_ratio"], 2) <= reserved


def test_figures_of_two_passes():
    result = replay(SIMPLE, "--passes", "2")
    assert [(p["allocs"], p["frees"], p["hits"], p["driver_allocs"]) for p in result["passes"]] == [
        (2, 2, 1, 1),
        (2, 2, 2, 0),
    ]
    assert result["peak_live_bytes"] == result["peak_reserved_bytes"] == 4 * MiB


def test_text():
    Path("trace.csv").write_text(trace(("allocate", 1, 2), ("free", 1, 2), ("allocate", 1, 8)))
    lines = [line.split() for line in cupool("replay", "trace.csv").stdout.splitlines()]
    assert lines[1] == ["1", "2", "0", "0.0%", "2", "4"]
    assert lines[4][:2] == ["peak", "reserved"] and "1.25x" in lines[4]


def test_one_miss_is_not_rounded_away():
    done = cupool("replay", "-", input=trace(*[("allocate", 1, 2), ("free", 1, 2)] * 5000))
    assert done.stdout.splitlines()[1].split()[:4] == ["1", "5,000", "4,999", "99.9%"]


@pytest.mark.parametrize("flag", ["--mode=track", "--max-cached=0", "--max-block=1M"])
def test_settings_that_stop_caching(flag):
    figures = first_pass(SIMPLE, flag)
    assert (figures["hits"], figures["driver_allocs"], figures["driver_frees"]) == (0, 2, 2)


def test_limit():
    calls = trace(("allocate", 1, 6), ("allocate", 2, 6), ("free", 2, 6), ("allocate", 3, 4))
    result = replay(calls, "--limit=10M")
    assert result["passes"][0]["out_of_memory"] == 1
    assert (result["peak_live_bytes"], result["unmatched_frees"]) == (10 * MiB, 0)


def test_idle_blocks_of_another_context_make_room():
    calls = trace(
        ("allocate", 1, 200, 1),
        ("free", 1, 200, 1),
        ("allocate", 2, 900, 2),
        ("allocate", 3, 200, 2),
        columns=",Context",
    )
    result = replay(calls, "--memory=1G")
    assert (result["passes"][0]["evicted"], result["passes"][0]["out_of_memory"]) == (1, 1)
    assert result["peak_reserved_bytes"] == 900 * MiB < GiB


@pytest.mark.parametrize(
    ("freed", "again", "flag", "hits"),
    [
        ("10:00:00.5", "10:00:02.499999", "--decay=2s", 1),
        ("10:00:00.5", "10:00:02.500001", "--decay=2s", 0),
        ("10:00:00.5", "11:00:00.0", "--decay=off", 1),
        ("23:59:59.5", "00:00:00.5", "--decay=2s", 1),
        ("23:59:59.5", "00:00:02.0", "--decay=2s", 0),
        ("10:00:00.5", "10:00:00.4", "--decay=2s", 1),
    ],
)
def test_decay(freed, again, flag, hits):
    rows = ("allocate", 1, 4, freed), ("free", 1, 4, freed), ("allocate", 1, 4, again)
    figures = first_pass(trace(*rows, columns=",Time"), flag)
    assert (figures["hits"], figures["decayed"]) == (hits, 1 - hits)


@pytest.mark.parametrize(
    ("first", "second", "hits"),
    [
        (("pinned", 0, 1, 2), ("pinned", 0, 1, 2), 1),
        (("pinned", 0, 1, 0), ("pinned", 0, 1, 2), 0),
        (("device", 0, 1, 0), ("pinned", 0, 1, 0), 0),
        (("device", 0, 1, 0), ("device", 1, 1, 0), 0),
        (("device", 0, 1, 0), ("device", 0, 2, 0), 0),
        (("managed", 0, 1, 0), ("managed", 0, 1, 0), 0),
    ],
)
def test_blocks_are_reused_only_where_the_library_would(first, second, hits):
    rows = ("allocate", 1, 4, *first), ("free", 1, 4, *first), ("allocate", 1, 4, *second)
    assert first_pass(trace(*rows, columns=",Kind,Device,Context,Flags"))["hits"] == hits


def test_the_cache_dies_with_its_context():
    rows = ("allocate", 1, 4), ("allocate", 2, 4), ("free", 1, 4), ("reclaim", 2, 4)
    figures = first_pass(trace(*rows, ("allocate", 1, 4)))
    assert (figures["hits"], figures["driver_frees"]) == (0, 0)


def test_an_address_allocated_twice_was_freed_between():
    result = replay(trace(("allocate", 1, 4), ("allocate", 1, 4)))
    assert (result["missing_frees"], result["peak_live_bytes"]) == (1, 4 * MiB)


@pytest.mark.parametrize("late", [2, 3, 4])
def test_a_free_logged_after_another_thread_got_its_pointer(late):
    rows = [
        ("allocate", 1, 4, 71),
        ("allocate", 1, 4, 72),
        ("free", 1, 4, 72),
        ("allocate", 1, 4, 72),
        ("allocate", 2, 4, 72),
        ("free", 1, 4, 71),
    ]
    in_order, overtaken = (
        replay(trace(*rows[:at], ("free", 1, 4, 71), *rows[at:], columns=",Thread"))
        for at in (1, late)
    )
    assert overtaken == in_order
    assert in_order["peak_live_bytes"] == 8 * MiB


def test_frees_that_never_come_cost_no_other():
    rows = [("allocate", 1, 4, 71)] * 300 + [("free", 1, 4, 71), ("allocate", 2, 4, 71)]
    result = replay(trace(*rows, columns=",Thread"))
    assert (result["missing_frees"], result["peak_live_bytes"]) == (299, 4 * MiB)


def test_rmm_log():
    result = replay(
        "Thread,Time,Action,Pointer,Size,Stream\n"
        "71,14:21:32.661001,free,0x7f0000000000,512,0x0\n"
        "71,14:21:32.661002,allocate,0x0,0,0x0\n"
        "71,14:21:32.661003,free,0x0,0,0x0\n"
        "71,14:21:32.661004,allocate,0x7f00a0000000,1000,0x2\n"
        "72,14:21:32.661005,allocate failure,(nil),18446744073709551615,0x2\n"
        "71,14:21:32.661006,free,0x7f00a0000000,1000,0x2\n"
        "71,14:21:32.661007,allocate,0x7f00a0000000,1000,0x2\n"
    )
    assert (result["passes"][0]["allocs"], result["passes"][0]["hits"]) == (2, 1)
    assert (result["unmatched_frees"], result["peak_live_bytes"]) == (1, 1000)


def test_agrees_with_the_library_on_its_own_trace(sim):
    script = ROOT / "tests/command/allocate.py"
    run = sim.bare(COMMAND, "run", "--trace=calls.csv", "--decay=off", sys.executable, script)
    result, totals = replay_file(run.folder / "calls.csv", "--decay=off"), run.report["totals"]
    assert result["passes"][0]["hits"] == totals["hits"] == 2
    assert result["peak_reserved_bytes"] == totals["peak_reserved_bytes"]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("\ufeff" + SIMPLE.replace("\n", "\r\n"), id="windows"),
        pytest.param(SIMPLE.replace("\n", "\r"), id="cr"),
        pytest.param("\n" + SIMPLE.replace("\n", "\n \n,,\n"), id="blank"),
        pytest.param(SIMPLE.strip(), id="unended"),
        pytest.param("sep=;\n" + SIMPLE.replace(",", ";"), id="semicolons"),
        pytest.param(SIMPLE.replace(",", "\t"), id="tabs"),
        pytest.param(SIMPLE.upper().replace(",", " , "), id="typed"),
        pytest.param('"' + SIMPLE.replace(",", '","').replace("\n", '"\n"')[:-1], id="quoted"),
        pytest.param(SIMPLE.replace("free", "Action,Pointer,Size\nfree"), id="joined"),
        pytest.param(gzip.compress(SIMPLE.encode()), id="gzip"),
    ],
)
def test_saved_forms_read_the_same(content):
    assert replay(content) == replay(SIMPLE)


def test_a_damaged_cell_of_an_unused_column_loses_no_row():
    assert first_pass("Thread,Action,Pointer,Size\n#DIV/0!,allocate,0x1,512\n")["allocs"] == 1


def test_pipe():
    assert cupool("replay", "--format=json", "-", input=SIMPLE).stdout.count('"hits": 1,') == 1
    done = cupool("replay", "--passes=2", "-", input=SIMPLE)
    assert done.returncode == 2 and "not a pipe" in done.stderr


BAD_TRACES = {
    "empty": b"",
    "no header": b"name,age\nx,3\n",
    "this is a capture": b'{"cupool_capture": 1}',
    "binary": b"\x7fELF\x02\x01\x01\x00",
    "UTF-16": SIMPLE.encode("utf-16"),
    "line 5: truncated": SIMPLE.encode() + b"free,0x",
    "gzip data ends early": gzip.compress(SIMPLE.encode())[:-12],
    "damaged": gzip.compress(SIMPLE.encode())[:-8] + bytes(8),
    'line 5: Action is "resize"': SIMPLE.encode() + b"resize,0x1,5\n",
    'Pointer is "?[31m"': SIMPLE.encode() + b"free,\x1b[31m,5\n",
    'Size is "-5"': SIMPLE.encode() + b"allocate,0x9,-5\n",
    'Size is "4.194"': SIMPLE.encode() + b"allocate,0x9,4.194\n",
    'Size is "18446744073709551617"': SIMPLE.encode() + b"allocate,0x9,18446744073709551617\n",
    "more fields": SIMPLE.encode() + b"allocate,0x9,4,194,304\n",
    "two columns are named Size": b"Action,Pointer,Size,Size\n",
    'Kind is "fabric"': trace(("allocate", 1, 1, "fabric"), columns=",Kind").encode(),
    'Device is "256"': trace(("allocate", 1, 1, 256), columns=",Device").encode(),
    'Time is "05:02.1"': trace(("allocate", 1, 1, "05:02.1"), columns=",Time").encode(),
    "longer than 65536": b"x" * 70000,
    "4096 contexts": trace(
        *(("allocate", i, 1, i) for i in range(4097)), columns=",Context"
    ).encode(),
}


@pytest.mark.parametrize("cause", BAD_TRACES)
def test_bad_traces(cause):
    Path("bad.csv").write_bytes(BAD_TRACES[cause])
    done = cupool("replay", "bad.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("cupool: bad.csv: ") and cause in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "absent.csv: No such file"),
        (["."], ".: Is a directory"),
        ([], "one trace"),
        (["a", "b"], "one trace"),
        (["--passes=0", "a"], "--passes=0"),
        (["--memory=50%", "a"], "--memory=50%"),
        (["--format=xml", "a"], "--format=xml"),
        (["--decay=soon", "a"], "--decay=soon"),
    ],
)
def test_bad_arguments(arguments, cause):
    done = cupool("replay", *arguments, stdin=subprocess.DEVNULL)
    assert done.returncode == 2 and cause in done.stderr


def test_a_message_cannot_steer_the_terminal():
    done = cupool("replay", "a\x1b\x9b\u202eb")
    assert done.stderr.startswith("cupool: a???b: No such file")
