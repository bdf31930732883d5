"""The manual keeps up with the code."""

import re

import pytest
from harness import ROOT, cupool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_table_of_options_is_the_commands_own():
    listing = " ".join(cupool("help", "options").stdout.split())
    rows = re.findall(
        r"^\| `([A-Z_]+)` \| `(.*?)` \| (.*) \|$", (ROOT / "docs/options.md").read_text(), re.M
    )
    assert [name for name, _, _ in rows] == re.findall(r"CUPOOL_(\w+)", listing)
    for name, default, meaning in rows:
        assert f"CUPOOL_{name} {meaning}" in listing
        assert f"={default} CUPOOL_{name} " in listing or name in ("GUARD", "SEE_THROUGH", "WHY")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
