"""Python frames, under this interpreter and each one in the colon-separated TEST_PYTHONS."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT

SCRIPT = Path(__file__).with_name("scenarios.py")
SCENARIOS = re.findall(r"@scenario\ndef (\w+)", SCRIPT.read_text())
PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]

each_python = pytest.mark.parametrize("python", PYTHONS)


def output_of(*command, **variables):
    done = subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def evaluate(python, expression):
    return output_of(python, "-c", f"import sys, sysconfig; print({expression})").strip()


def embed(library, **variables):
    lines = output_of(PROGRAMS / "stacks_embedder", library, **variables).splitlines()
    return {step: rest.strip() for step, _, rest in (line.partition(":") for line in lines)}


@each_python
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_frames_match_getframe(python, scenario):
    output = output_of(
        python,
        "-B",
        SCRIPT,
        scenario,
        STACKS_PROBE=str(PROGRAMS / "libstacks_probe.so"),
        LD_PRELOAD=os.environ.get("TEST_RUNTIME", ""),
        # Overwrites freed objects, so that reading one shows.
        PYTHONMALLOC="debug",
    )
    assert output == ("shut down\n" if scenario == "shutdown" else "")


@each_python
def test_an_interpreter_loaded_late_and_privately(python):
    library = Path(evaluate(python, "'/'.join(sysconfig.get_config_vars('LIBDIR', 'INSTSONAME'))"))
    if ".so" not in library.name or not library.exists():
        pytest.skip("no shared libpython")
    steps = embed(library, PYTHONHOME=evaluate(python, "sys.base_prefix"))
    assert re.fullmatch(r"<module>:[01]", steps.pop("running"))
    assert steps == {
        "before": "",
        "loaded": "",
        "dlerror": "kept",
        "started": "",
        "finished": "finalizing",
        "unloaded": "",
        "version": evaluate(python, "sysconfig.get_python_version()"),
        "problem": "none",
    }


@pytest.mark.parametrize("version", ["3.8.18", "3.16.0", "4.12.0", "3.14.0b1", "3.12.3"])
def test_an_unknown_version_or_build_gets_native_frames_and_a_notice(version):
    steps = embed(PROGRAMS / "libstacks_fake_python.so", FAKE_PYTHON_VERSION=f"{version} (main)")
    assert steps["loaded"] == ""
    assert steps["version"] == version.rpartition(".")[0]
    assert f"Python {steps['version']} is not one" in steps["problem"]


@each_python
def test_the_committed_offsets_are_those_of_the_headers(python):
    if not Path(evaluate(python, "sysconfig.get_path('include')"), "Python.h").exists():
        pytest.skip("no headers")
    generated = output_of(sys.executable, ROOT / "tools/python_offsets/generate.py", python)
    (layout,) = re.findall(r"\{\n +\.minor.*?\}", generated, flags=re.DOTALL)
    assert layout in (ROOT / "tracker/stacks/python_layouts.h").read_text()
