"""Under the preload the driver's contract holds, but for the documented lines."""

import os

import pytest
from harness import ROOT

pytestmark = [pytest.mark.sanitize, pytest.mark.alone]


def groups(text):
    parts = (part.splitlines() for part in ("\n" + text).split("\n== ")[1:])
    return {name: lines for name, *lines in parts}


CONTRACT = groups((ROOT / "tests/contract/contract.txt").read_text())


def pool_may_change(group, index, line):
    return (
        group == "contents"
        or (group == "meminfo" and index < 2)
        or line.strip().startswith("alloc after that, before any")
    )


def fence_may_change(group, index, line):
    waits = line.strip().startswith(("free of 8 MiB w", "free of 256 bytes w", "waits for the own"))
    return waits or group == "sticky" or pool_may_change(group, index, line)


def zeroing_may_change(group, index, line):
    return pool_may_change(group, index, line) and not (group == "contents" and index > 0)


SETTINGS = {
    "track": ({"MODE": "track"}, lambda *_: False),
    "default": ({"COPY_THREADS": 3}, pool_may_change),
    "pool": ({"MODE": "pool", "MAX_CACHED_REGISTERED": "1G", "FILL": "zero"}, zeroing_may_change),
    "fence": ({"FREE": "fence"}, fence_may_change),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_contract(driver, name):
    settings, may_change = SETTINGS[name]
    seen = groups(driver.run("contract", LOG="none", **settings).stdout)
    assert {group: len(lines) for group, lines in seen.items()} == {
        group: len(lines) for group, lines in CONTRACT.items()
    }
    changed = [
        line
        for group, lines in seen.items()
        for index, (line, expected) in enumerate(zip(lines, CONTRACT[group]))
        if line != expected and not may_change(group, index, expected)
    ]
    if os.environ.get("TEST_RUNTIME"):  # a sanitized copy can outlast the kernel beside it
        changed = [line for line in changed if "waits for its stream: yes" not in line]
    assert changed == []
