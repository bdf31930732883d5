"""`cupool run`, `path` and the help."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, COMMAND, LIBRARY, ROOT, cupool, line_of

SCRIPT = "tests/command/allocate.py"


def variables(*arguments):
    done = cupool("run", *arguments, "env", "-0")
    assert done.returncode == 0, done.stderr
    return dict(entry.split("=", 1) for entry in done.stdout.split("\0") if entry)


def documented_options():
    text = cupool("help", "options").stdout
    return re.findall(r"^  (--[a-z-]+)(?:=(\S+))? +(CUPOOL_\w+)$", text, re.MULTILINE)


def test_help_lists_every_row_of_the_table():
    table = (ROOT / "shim/options/options.c").read_text()
    names = re.findall(r'^    \{"([A-Z_]+)",', table, re.MULTILINE)
    assert "MAX_CACHED" in names
    assert [variable for _, _, variable in documented_options()] == [f"CUPOOL_{n}" for n in names]


def test_every_option_has_a_flag():
    options = documented_options()
    seen = variables(*(f"{flag}={default}" if default else flag for flag, default, _ in options))
    for _, default, variable in options:
        assert seen[variable] == (default or "1")


def test_man_page_has_every_option_and_command():
    page = (BUILD / "share/man/man1/cupool.1").read_text().replace("\\-", "-")
    for flag, _, variable in documented_options():
        assert f"\\fB{flag}\\fR" in page and f"\\fB{variable}\\fR" in page
    for command in re.findall(r"^  ([a-z]+)  ", cupool("--help").stdout, re.MULTILINE):
        assert f"\\fBcupool {command}\\fR" in page


@pytest.mark.parametrize("command", ["run", "report", "diff", "replay", "doctor", "path"])
def test_each_command_has_help(command):
    done = cupool("help", command)
    assert done.returncode == 0 and f"cupool {command}" in done.stdout
    assert done.stdout == cupool(command, "--help").stdout


def test_version_and_path():
    assert re.fullmatch(r"cupool \d+\.\d+\.\d+\n", cupool("--version").stdout)
    assert LIBRARY.samefile(cupool("path").stdout.strip())


def test_lost_output_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([COMMAND, "path"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "No space left" in done.stderr


def test_flag_forms_and_precedence(monkeypatch):
    monkeypatch.setenv("CUPOOL_MAX_CACHED", "nonsense")
    monkeypatch.setenv("CUPOOL_FILL", "zero")
    seen = variables("--max-cached", "512 MiB", "--max-cached-host=1G", "--")
    assert seen["CUPOOL_MAX_CACHED"] == "512 MiB"
    assert seen["CUPOOL_MAX_CACHED_HOST"] == "1G"
    assert seen["CUPOOL_FILL"] == "zero"


def test_arguments_after_the_program_are_its_own():
    done = cupool("run", "printf", "[%s]", "--help", "--mode=x", "--", "a b", "")
    assert done.stdout == "[--help][--mode=x][--][a b][]"


@pytest.mark.parametrize(
    ("flags", "environment", "named"),
    [
        (["--max-cached=lots"], {}, "--max-cached=lots: expected"),
        (["--max-cache=1G"], {}, "unknown flag --max-cache=1G"),
        (["--limit="], {}, "--limit needs a value"),
        (["--output", "--see-through"], {}, "--output needs a value"),
        (["--see-through=maybe"], {}, "--see-through=maybe"),
        (["--suppress=absent.txt"], {}, "absent.txt: No such file"),
        (["--suppress=wrong.txt"], {}, "wrong.txt: line 2"),
        (["--suppress=pipe"], {}, "pipe: suppressions are read again"),
        ([], {"CUPOOL_SUPPRESS": "absent.txt"}, "absent.txt"),
        ([], {"CUPOOL_MODE": "fast"}, "CUPOOL_MODE=fast"),
        ([], {"CUPOOL_MAX_CACHE": "1G"}, "CUPOOL_MAX_CACHE"),
    ],
)
def test_bad_settings_stop_before_the_program(flags, environment, named):
    Path("wrong.txt").write_text("leak:fine\nnonsense\n")
    os.mkfifo("pipe")
    done = cupool("run", *flags, "touch", "started", env=os.environ | environment)
    assert done.returncode == 2 and named in done.stderr
    assert not Path("started").exists()


@pytest.mark.parametrize("arguments", [[], ["run"], ["run", "--"], ["rnu"], ["path", "x"]])
def test_bad_usage(arguments):
    done = cupool(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and done.stderr


def test_suppression_file_is_found_from_any_folder():
    rules = Path("rules.txt").resolve()
    rules.write_bytes(b"\xef\xbb\xbfleak:setup\r\n\r\n")
    assert variables("--suppress", "rules.txt")["CUPOOL_SUPPRESS"] == str(rules)


def test_statuses_are_a_shells():
    Path("plain").write_text("")
    assert cupool("run", "no-such-program").returncode == 127
    assert cupool("run", "./plain").returncode == 126
    assert cupool("run", "/").returncode == 126
    assert cupool("run", "sh", "-c", "exit 42").returncode == 42
    assert cupool("run", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


def test_process_stdio_and_signals_are_untouched():
    def set_signals():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    def observe(*launcher):
        program = ["grep", "-hE", "^(PPid|SigBlk|SigIgn|input)", "/proc/self/status", "-"]
        return subprocess.check_output(
            [*launcher, *program], input="input\n", text=True, preexec_fn=set_signals
        ) + subprocess.check_output([*launcher, "ls", "/proc/self/fd"], text=True)

    assert observe(COMMAND, "run") == observe()


def test_existing_preloads_stay_first_and_ours_comes_once(monkeypatch):
    runtime = os.environ.get("TEST_RUNTIME", "")
    monkeypatch.setenv("LD_PRELOAD", f"{runtime} libm.so.6:libz.so.1")
    *others, ours = variables(COMMAND, "run")["LD_PRELOAD"].split(":")
    assert others == [*runtime.split(), "libm.so.6", "libz.so.1"]
    assert LIBRARY.samefile(ours)


@pytest.mark.parametrize("name", ["plain", "with space", "with:colon", "with$LIB"])
def test_any_prefix_runs_the_main_job(name, copy_of_build, sim):
    command = copy_of_build(name)
    run = sim.bare(command, "run", "--see-through", sys.executable, ROOT / SCRIPT)
    assert f"allocate.py:{line_of(SCRIPT, '# leaks')}" in run.stderr
    assert run.report["totals"]["hits"] == 2

    path = sim.bare(command, "path").stdout.strip()
    assert (command.parent.parent / "lib/libcupool.so").samefile(path)
    assert not re.search("[ :$]", path)


def test_link_avoids_a_folder_that_others_can_write(copy_of_build, tmp_path):
    shared = tmp_path / f"cupool-{os.geteuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    (tmp_path / "home/.cache").mkdir(parents=True)
    environment = os.environ | {"HOME": str(tmp_path / "home")}
    path = subprocess.check_output([copy_of_build("a b"), "path"], env=environment, text=True)
    assert path.startswith(str(tmp_path / "home/.cache"))
    assert not list(shared.iterdir())


def test_missing_library_is_named(copy_of_build, sim):
    command = copy_of_build("broken")
    library = command.parent.parent / "lib/libcupool.so"
    library.unlink()
    assert str(library) in sim.bare(command, "run", "true", status=2).stderr


@pytest.mark.skipif(
    not shutil.which("gcc") or bool(os.environ.get("TEST_RUNTIME")),
    reason="needs gcc, and a build with no sanitizer of its own",
)
def test_program_built_with_address_sanitizer(monkeypatch):
    Path("main.c").write_text("int main(void) { return 7; }\n")
    subprocess.run(["gcc", "-fsanitize=address", "main.c", "-o", "sanitized"], check=True)
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    done = cupool("run", "./sanitized")
    assert (done.returncode, done.stderr) == (7, "")
    assert variables()["ASAN_OPTIONS"].endswith(":detect_leaks=0")
