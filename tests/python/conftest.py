import shutil

import pytest
from harness import ROOT


@pytest.fixture
def packages(tmp_path):
    """Installs arrays.py as a package, whose lines are not the user's."""
    (folder := tmp_path / "site-packages").mkdir()
    shutil.copy(ROOT / "tests/python/arrays.py", folder)
    return folder
