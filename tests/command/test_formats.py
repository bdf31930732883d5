"""The report as CSV, folded stacks and pprof."""

import csv
import gzip
import re
import shutil
import subprocess

import pytest
from command.samples import HOSTILE_NAMES, export, hostile_capture, small_capture, write_capture
from harness import COMMAND, MiB

KEEP = "<module> (/home/a/train.py:90);step (/home/a/train.py:40);keep (/home/a/cache.py:7)"


def csv_rows(capture):
    with export("csv", capture).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def test_csv():
    rows = csv_rows(small_capture())
    columns = "verdict", "kind", "function", "line", "allocs", "leaked_bytes", "leaked_blocks"
    assert [[row[column] for column in columns] for row in rows] == [
        ["leaked", "device", "keep", "7", "3", str(12 * MiB), "3"],
        ["leaked", "pinned", "load", "12", "2", str(MiB), "1"],
        ["freed", "device", "scratch", "25", "500", "0", "0"],
    ]
    assert rows[0]["stack"] == KEEP


def test_csv_names_stay_text():
    rows = csv_rows(hostile_capture())
    markup, formulas = HOSTILE_NAMES[:2], HOSTILE_NAMES[2:]
    expected = [*markup, *(f"'{name}" for name in formulas), "a??[31m?b"]
    assert [row["function"] for row in rows] == [row["file"] for row in rows] == expected
    assert not [cell for row in rows for cell in row.values() if re.match(r" *[-=+@]", cell)]


def test_folded():
    assert export("folded", small_capture()).read_text().splitlines() == [
        f"{KEEP} {12 * MiB}",
        f"<module> (/home/a/train.py:90);load (/home/a/data.py:12) {MiB}",
    ]


def test_folded_is_weighed_by_the_sort_order():
    lines = export("folded", "--sort", "calls", small_capture()).read_text().splitlines()
    assert [line.split()[-1] for line in lines] == ["500", "3", "2"]


def test_folded_names_cannot_split_a_stack():
    text = export("folded", hostile_capture()).read_text(encoding="utf-8")
    assert len(text.splitlines()) == 6 and not re.search("[;\x1b\x9b]", text)


def test_no_sites():
    capture = write_capture([])
    assert csv_rows(capture) == [] and export("folded", capture).read_text() == ""
    assert b"inuse_space" in gzip.decompress(export("pprof", capture).read_bytes())


@pytest.mark.parametrize("format_name", ["html", "pprof", "folded", "csv"])
def test_a_full_disk_is_an_error(format_name):
    with open("/dev/full", "w") as full:
        command = [COMMAND, "report", "--format", format_name, small_capture()]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "No space left" in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("go"), reason="no go")
def test_go_tool_pprof_reads_the_profile():
    profile = export("pprof", small_capture())

    def top(*flags):
        """Each function's own and cumulative figure."""
        command = ["go", "tool", "pprof", "-top", "-nodefraction=0", *flags, profile]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert done.stderr == ""
        rows = re.findall(r"^ *(\d+)B? +\S+% +\S+% +(\d+)B? +\S+% +(.*)$", done.stdout, re.M)
        return {name: (int(own), int(cumulative)) for own, cumulative, name in rows}

    assert top("-unit=B") == {
        "keep": (12 * MiB, 12 * MiB),
        "load": (MiB, MiB),
        "step": (0, 12 * MiB),
        "<module>": (0, 13 * MiB),
    }
    assert top("-alloc_objects")["step"] == (0, 503)
    assert top("-unit=B", "-lines", "-tagfocus=kind=pinned") == {
        "load /home/a/data.py:12": (MiB, MiB),
        "<module> /home/a/train.py:90": (0, MiB),
    }
