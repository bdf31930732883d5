"""The check of includes finds what it is for."""

import subprocess
import sys

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("includes", "problem"),
    [
        ({"tracker/a.c": "tracker/b.h", "shim/heap/a.c": "tracker/a.h"}, ""),
        ({"tracker/a.c": "tracker/b.h", "tracker/b.c": "tracker/a.h"}, "a circle: tracker/"),
        ({"tools/x/a.c": "tools/y/b.h", "tools/y/c.c": "tools/x/d.h"}, "a circle: tools/"),
        ({"shim/heap/a.c": "shim/system/clock.h"}, "shim/heap/a.c may not include"),
    ],
)
def test_the_layers(tmp_path, includes, problem):
    for source, target in includes.items():
        (tmp_path / source).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / source).write_text(f'#include "{target}"\n')
    command = [sys.executable, ROOT / ".ci/layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == bool(problem) and done.stderr.startswith(problem)
