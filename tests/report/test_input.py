"""Captures and suppression files as they may arrive: resaved, damaged, foreign or enormous."""

import gzip
import json

import pytest
from harness import MiB, cupool, json_report
from report.captures import MAIN, Capture, native


def sample():
    capture = Capture()
    capture.site(native("Cache::fill", "/src/caché.cc", 3, "/work/libcache.so"), MAIN, live=3)
    return capture


RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n\t")).encode(),
}


@pytest.mark.parametrize("form", RESAVED)
def test_resaved_files_read_the_same(tmp_path, form):
    capture, rules = tmp_path / "capture", tmp_path / "rules"
    texts = json.dumps(sample().data, indent=1, sort_keys=True), "# known\nleak:caché.cc$\nleak:x"
    reports = []
    for encode in str.encode, RESAVED[form]:
        for path, text in zip((capture, rules), texts, strict=True):
            path.write_bytes(encode(text))
        reports.append(json_report(capture, "--suppress", rules))
    assert reports[0] == reports[1]
    assert reports[1]["suppressions"] == [
        {"pattern": "caché.cc$", "sites": 1, "bytes": 3 * MiB, "blocks": 3},
        {"pattern": "x", "sites": 0, "bytes": 0, "blocks": 0},
    ]


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *[(p, True) for p in ("fill", "^Cache::", "^main$", "C*::*l$", "libcache.so", "/src/*.cc")],
        *[(p, False) for p in ("^fill", "Cache$", "^mai$", "fill*Cache", "^main*n$", "cache::")],
    ],
)
def test_patterns(tmp_path, pattern, matches):
    (tmp_path / "rules").write_text(f"leak:{pattern}\n")
    done = sample().explain("--suppress", tmp_path / "rules")
    assert done.returncode == (not matches)
    assert (f"3 MiB in 3 blocks at 1 site, suppressed by leak:{pattern}" in done.stderr) == matches


def refusal(path, *arguments):
    done = cupool("report", *(arguments or [path]))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"cupool: {path}: ")
    assert done.stderr.count("\n") == 1
    return done.stderr


def edited(old, new):
    text = sample().text
    assert old in text
    return text.replace(old, new).encode()


HEAD = b'{"cupool_capture": 1, '
BAD_CAPTURES = {
    "empty": lambda: b"\n",
    "not a cupool capture": lambda: b'{"traceEvents": []}',
    "a report, not": lambda: sample().report("--format", "json").encode(),
    "not a text file": lambda: b"\x7fELF\x02\x01\x00\x00",
    "gzip": lambda: gzip.compress(sample().text.encode()),
    "newer cupool, in format 2": lambda: b'{"cupool_capture": 2, "sites": 7}',
    "more text after": lambda: sample().text.encode() * 2,
    'has no "sites"': lambda: edited('"sites"', '"sights"'),
    '"sites" appears twice': lambda: edited('"events"', '"sites"'),
    '"live_bytes" must be a number': lambda: edited('"live_bytes": ', '"live_bytes": -'),
    'unknown kind "tape"': lambda: edited('"kind": "device"', '"kind": "tape"'),
    "a stack that is not there": lambda: edited('"stack": 1', '"stack": 2'),
    "a frame that is not there": lambda: edited("[0, 1]", "[0, 2]"),
    "a module that is not there": lambda: edited('"module": 1', '"module": 2'),
    "rising powers of two": lambda: edited(f"[[{MiB}, 3]]", "[[8, 1], [4, 2]]"),
    "limit of 64 levels": lambda: HEAD + b'"x": ' + b"[" * 100_000,
    "limit of 1 MiB of text": lambda: HEAD + b'"x": "' + b"x" * MiB + b'"}',
    "',' expected at": lambda: edited(', "frames"', ' "frames"'),
    "invalid escape": lambda: edited("app.c", "\\pp.c"),
    "limit of 65536 parts": lambda: HEAD + b'"x": [' + b"[]," * MiB + b"[]]}",
    "limit of 1024 items": lambda: edited("[0, 1]", str([0] * 1025)),
    "limit of 4096 notices": lambda: HEAD + b'"notices": [' + b'"",' * 5000,
}


@pytest.mark.parametrize("cause", BAD_CAPTURES)
def test_bad_captures(tmp_path, cause):
    (tmp_path / "bad").write_bytes(BAD_CAPTURES[cause]())
    assert cause in refusal(tmp_path / "bad").removeprefix(f"cupool: {tmp_path}")


def test_a_capture_cut_anywhere_is_called_truncated(tmp_path):
    text, path = json.dumps(sample().data, ensure_ascii=False).encode(), tmp_path / "cut"
    for length in [*range(len(HEAD), len(text), 7), text.index("é".encode()) + 1, len(text) - 1]:
        path.write_bytes(text[:length])
        assert "truncated: " in refusal(path), length


def test_missing_and_oversized_input(tmp_path):
    assert "no captures in this folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "nothing")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(513 * MiB)
    assert "larger than the limit of 512 MiB" in refusal(tmp_path / "huge")
    (tmp_path / "cupool.app.1.json").touch()
    assert "empty" in refusal(tmp_path / "cupool.app.1.json", tmp_path)


BAD_RULES = {
    "line 2: expected leak:PATTERN": b"leak:a\r\nrace:b\r\n",
    "line 1: the pattern is empty": b"leak: \n",
    "line 1: not UTF-8": "leak:caché".encode("latin-1"),
    "limit of 4096 rules": b"leak:a\n" * 4097,
    "limit of 1 MiB": b"#" * (MiB + 1),
}


@pytest.mark.parametrize("cause", BAD_RULES)
def test_bad_suppressions(tmp_path, cause):
    rules = tmp_path / "rules"
    rules.write_bytes(BAD_RULES[cause])
    assert cause in refusal(rules, "--suppress", rules, sample().write(tmp_path / "a.json"))
