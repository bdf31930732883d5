"""Names from real binaries, compiled here."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import json_report, line_of
from report.captures import Capture, functions

SOURCE = Path(__file__).with_name("named.cpp")
LINES = [line_of(SOURCE, f"// in {name}") for name in ("inlined", "operator")]


def tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"no {command[0]}")
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build_id(path):
    found = re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))
    return found[1] if found else ""


def record(program):
    """A capture of one leak at the program's print_stack, with no names in it."""
    capture = Capture()
    stack = json.loads(tool(program))
    capture.site(*({"module": path, "offset": offset} for path, offset in stack), live=1)
    for module in capture.data["modules"]:
        module["build_id"] = build_id(module["path"])
    return capture


def build(folder, compiler, *flags):
    tool(compiler, SOURCE, "-o", folder / "named", "-Wl,--build-id", *flags, "-ldl")
    return folder / "named"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("named"), "g++", "-g", "-O1")


@pytest.fixture
def program(original, tmp_path):
    return Path(shutil.copy(original, tmp_path))


def assert_fully_named(report):
    (site,) = report["sites"]
    assert functions(site)[:2] == ["store::inlined", "store::Buffer::operator<<"]
    assert [(f["file"], f["line"]) for f in site["frames"][:2]] == [(str(SOURCE), n) for n in LINES]
    assert "std::function::operator()" in functions(site)
    run = site["frames"][functions(site).index("store::run")]
    assert run["line"] == line_of(SOURCE, "// in run")


@pytest.mark.parametrize(
    "command",
    ["g++ -g -O0", "g++ -gdwarf-4 -O2 -no-pie -gz", "g++ -g -O2 -gsplit-dwarf", "clang++ -g -O2"],
)
def test_lines_inlined_calls_and_short_names(tmp_path, command):
    assert_fully_named(record(build(tmp_path, *command.split())).json())


def test_symbols_alone_give_functions(program):
    tool("strip", "--strip-debug", program)
    report = record(program).json()
    where = {"function": "store::Buffer::operator<<", "file": "", "line": 0, "module": str(program)}
    assert report["sites"][0]["where"] == where
    assert "Build named with -g" in report["advice"][0]


def test_a_stripped_binary_gives_offsets(program):
    tool("strip", program)
    capture = record(program)
    offset = capture.data["frames"][0]["offset"]
    assert capture.json()["sites"][0]["where"]["function"] == f"named+{offset:#x}"


def split(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", program, debug_file)
    tool("strip", program)


@pytest.mark.parametrize("keep_id", [True, False])
def test_a_debug_link(program, tmp_path, keep_id):
    if not keep_id:
        tool("objcopy", "--remove-section", ".note.gnu.build-id", program)
    debug_file = tmp_path / ".debug" / "named.debug"
    split(program, debug_file)
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    capture = record(program)
    assert_fully_named(capture.json())
    tool("objcopy", "--remove-section", ".note.gnu.build-id", "--strip-debug", debug_file)
    assert capture.json()["sites"][0]["where"]["function"].startswith("named+0x")


def test_a_build_id_folder_serves_without_the_binary(program, tmp_path):
    identity = build_id(program)
    split(program, tmp_path / ".build-id" / identity[:2] / f"{identity[2:]}.debug")
    capture = record(program)
    program.unlink()
    assert_fully_named(capture.json("--debug-dir", tmp_path))
    assert "named cannot be read" in capture.json()["notices"][0]


@pytest.mark.parametrize("keep_id", [True, False])
def test_a_changed_binary_is_never_used(program, keep_id):
    if not keep_id:
        tool("objcopy", "--remove-section", ".note.gnu.build-id", program)
    capture = record(program)
    if keep_id:
        capture.data["modules"][0]["build_id"] = "ab" * 20
    else:
        os.utime(program, (0, capture.data["process"]["started"] + 60))
    report = capture.json()
    assert report["sites"][0]["where"]["function"].startswith("named+0x")
    assert report["notices"] == [
        f"{program} has changed since the run, so its frames show as offsets."
    ]


def test_saved_names_outlive_the_binary(program, tmp_path):
    record(program).explain("--save", tmp_path / "saved.json")
    program.unlink()
    assert_fully_named(json_report(tmp_path / "saved.json"))


def test_a_module_that_is_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    capture = Capture()
    capture.site({"module": str(tmp_path / "pipe"), "offset": 16}, live=1)
    assert capture.json()["sites"][0]["where"]["function"] == "pipe+0x10"
