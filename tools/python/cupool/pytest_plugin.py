"""`pytest --cupool`: limits on each test's GPU memory, and a list of the highest peaks."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import _library, _sites
from ._lines import size_text
from ._test_limits import LEAKS, MEMORY, judge, parse_size

RESTARTED = "__CUPOOL_PYTEST"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cupool")
    group.addoption("--cupool", action="store_true", help="track each test's GPU memory")
    group.addoption(
        "--cupool-top", type=int, default=5, metavar="N", help="list the N highest peaks (5)"
    )


def find_command() -> str:
    """Beside this package as pip or CMake lays it out, or else on PATH."""
    prefixes = list(Path(__file__).resolve().parents)[3:5]
    folders = [*(str(each / "bin") for each in prefixes), sysconfig.get_path("scripts")]
    command = shutil.which("cupool", path=os.pathsep.join(folders)) or shutil.which("cupool")
    if not command:
        raise pytest.UsageError("--cupool: the cupool command is not on PATH")
    return command


def restart_under_cupool() -> None:
    script = Path(sys.argv[0])
    is_pytest = (script.parent if script.name == "__main__.py" else script).name.startswith(
        ("pytest", "py.test")
    )
    if not is_pytest or RESTARTED in os.environ:
        raise pytest.UsageError(_library.HOW_TO_START)
    arguments = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
    environment = {"CUPOOL_OUTPUT": "none", "CUPOOL_LOG": "none", **os.environ, RESTARTED: "1"}
    sys.stdout.flush()
    command = find_command()
    os.execve(command, [command, "run", sys.executable, *map(os.fsdecode, arguments)], environment)


# Old-style wrappers, which every version of pytest can load.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """Before output is captured, and before any code of the project runs."""
    if early_config.known_args_namespace.cupool and not _library.is_loaded():
        restart_under_cupool()
    os.environ.pop(RESTARTED, None)
    yield


def pytest_configure(config: pytest.Config) -> None:
    for marker, meaning in (LEAKS, "keeps"), (MEMORY, "takes at its peak"):
        config.addinivalue_line(
            "markers", f"{marker}(size): with --cupool, limits the GPU memory that a test {meaning}"
        )
    if config.getoption("cupool"):
        try:
            _library.close_region(_library.open_region())
        except _library.NotLoadedError as error:
            raise pytest.UsageError(str(error)) from None
        config.pluginmanager.register(Tracker(config.getoption("cupool_top")))


def limits_of(item: pytest.Item) -> dict[str, int]:
    limits = {}
    for name in LEAKS, MEMORY:
        if marker := item.get_closest_marker(name):
            sizes = [*marker.args, *marker.kwargs.values()]
            try:
                limits[name] = parse_size(sizes[0] if len(sizes) == 1 else sizes)
            except ValueError as error:
                pytest.fail(f"{name}: {error}", pytrace=False)
    return limits


def own_fixtures(item: Any) -> dict[str, object]:
    """Those that end with the test."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    fixtures = {
        name: value
        for name, value in getattr(item, "funcargs", {}).items()
        if name in definitions and definitions[name][-1].scope == "function"
    }
    return fixtures | {"self": getattr(item, "instance", None)}


class Tracker:
    """Results travel on the reports, which xdist sends to the process that prints."""

    def __init__(self, top: int) -> None:
        self.top = top
        self.limits: dict[str, int] = {}
        self.result: tuple[int, list[str]] = (0, [])
        self.peaks: dict[str, int] = {}
        self.unseen: set[str] = set()

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.limits = limits_of(item)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        number = _library.open_region()
        try:
            outcome = yield
            # The traceback of a test that failed by itself still holds its variables.
            self.result = judge(number, {} if outcome.excinfo else self.limits, own_fixtures(item))
        finally:
            _library.close_region(number)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.when != "call":
            return
        (report.cupool_peak, failures), self.result = self.result, (0, [])
        report.cupool_unseen = sorted(_sites.unseen_pools())
        if failures:
            report.outcome, report.longrepr = "failed", "\n".join(failures)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if getattr(report, "cupool_peak", 0):
            self.peaks[report.nodeid] = report.cupool_peak
        self.unseen.update(getattr(report, "cupool_unseen", ()))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        highest = sorted(self.peaks.items(), key=lambda each: -each[1])[: max(self.top, 0)]
        if highest or self.unseen:
            terminalreporter.section("cupool: highest peaks of GPU memory")
        for test, peak in highest:
            terminalreporter.line(f"{size_text(peak):>10}  {test}")
        for pool in sorted(self.unseen):
            terminalreporter.line(f"cannot see inside {pool}'s pool: the limits miss its arrays")
