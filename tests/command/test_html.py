"""The HTML report, as a file and in headless Chromium."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from command.samples import (
    HOSTILE_NAMES,
    export,
    hostile_capture,
    large_capture,
    site,
    small_capture,
    write_capture,
)
from harness import MiB

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


def in_browser(test):
    return pytest.mark.slow(pytest.mark.skipif(not CHROMIUM, reason="no Chromium")(test))


def browse(page, steps, *flags):
    """Runs JavaScript in the drawn page, with browse.js's helpers; returns what it returns."""
    helpers = Path(__file__).with_name("browse.js").read_text()
    driven = Path("driven.html").resolve()
    script = f"<script>{helpers}\nbrowse(() => {{ {steps} }});</script>"
    driven.write_bytes(page.read_bytes() + script.encode())
    command = [CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile"]
    command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--window-size=1280,900", *flags, "--dump-dom", driven.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    answer = json.loads(unquote(re.search(r"<body[^>]*>RESULT:([^:]*):", done.stdout)[1]))
    assert answer["errors"] == []
    return answer["result"]


def test_page_stands_alone_with_its_licence():
    page = export("html", small_capture()).read_text(encoding="utf-8")
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=|@include|@import", page)
    assert "default-src 'none'" in page and "Redistribution and use" in page
    assert re.search(r"<h1>[^<]*13(\.0)? MiB", page)


def test_names_never_reach_the_page_as_markup():
    page = export("html", hostile_capture()).read_text(encoding="utf-8")
    assert page.count("</script>") == 3 and "<img" not in page and "<!--" not in page


@in_browser
def test_growth_that_may_be_another_process_is_no_alarm():
    devices = [{"device": 0, "unexplained_growth_bytes": 1 << 30}]
    verdict, notices = browse(
        export("html", write_capture([], devices=devices)),
        'return [all("#verdict")[0].className, texts("#notices li")];',
    )
    assert verdict == "freed" and "or other processes" in notices[0]


@in_browser
def test_verdict_timeline_and_flame_graph():
    seen = browse(
        export("html", small_capture()),
        """
        const flame = () => Object.fromEntries(all(".cell").filter((cell) => cell.firstChild).map(
          (cell) => [cell.querySelector(".name").textContent, parseInt(cell.style.width)]));
        const seen = {verdict: all("main > :first-child")[0].className, leaked: flame(),
          findings: texts(".finding b, .finding .frame"), axes: texts("#timeline text"),
          areas: all("#timeline > svg > path").map((path) => path.getBBox().height > 10)};
        click("#measures button", "Peak");
        seen.peak = flame();
        click(".cell", "step");
        seen.zoomed = flame();
        click("#measures button", "Calls");
        return {...seen, calls: flame()};
        """,
    )
    assert seen["verdict"] == "leaked"
    assert seen["findings"] == ["12 MiB", "keep cache.py:7", "1 MiB", "load data.py:12"]
    assert seen["areas"] == [True] * 2 and {"20 MiB", "4 s"} <= set(seen["axes"])
    assert seen["leaked"] == {"all": 100, "<module>": 100, "step": 92, "keep": 92, "load": 7}
    assert (seen["peak"]["scratch"], seen["calls"]["scratch"]) == (55, 99)
    assert (seen["zoomed"]["step"], seen["zoomed"]["scratch"]) == (100, 57)


@in_browser
def test_table_sorts_searches_and_opens():
    seen = browse(
        export("html", small_capture()),
        """
        const rows = () => texts(".site .name");
        const seen = {first: rows()};
        click("th button", "Calls");
        seen.sorted = rows();
        click("th button", "Calls");
        seen.reversed = rows();
        search("STEP leaked");
        seen.found = rows();
        click(".finding", "1 MiB");
        seen.details = texts(".details li, .bucket");
        click(".site");
        return {...seen, closed: texts(".details")};
        """,
    )
    assert seen == {
        "first": ["keep", "load", "scratch"],
        "sorted": ["scratch", "keep", "load"],
        "reversed": ["load", "keep", "scratch"],
        "found": ["keep"],
        "details": [
            "load /home/a/data.py:12",
            "<module> /home/a/train.py:90",
            "≤ 1 MiB2",
            "≤ 64 µs1",
        ],
        "closed": [],
    }


@in_browser
def test_names_stay_text():
    names, notices, title, images = browse(
        export("html", hostile_capture()),
        """
        all(".site").forEach((row) => row.click());
        all(".cell").forEach((cell) => cell.dispatchEvent(new MouseEvent("mousemove")));
        return [texts(".details .name"), texts("#notices li"), document.title, all("img").length];
        """,
    )
    assert names[:5] == HOSTILE_NAMES and set(HOSTILE_NAMES) <= set(notices)
    assert (title, images) == (f"cupool: {HOSTILE_NAMES[0]}", 0)


@in_browser
def test_nothing_allocated_and_both_themes():
    verdict, empty, light, dark = browse(
        export("html", write_capture([])),
        """
        const red = () => +getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0];
        const light = red();
        click("#theme");
        return [all("#verdict")[0].className, all(".empty").length, light, red()];
        """,
    )
    assert (verdict, empty) == ("freed", 2) and light > 200 and dark < 50


@in_browser
def test_running_processes_with_misuse():
    event = {"type": "double_free", "call": "cuMemFree", "error": "INVALID_VALUE", "count": 2}
    event |= {"stack": 1, "block": {"site": 2}, "freed_stack": 3}
    captures = [
        small_capture(path="a.json", complete=False, process={"pid": 1, "rank": 0}, events=[event]),
        small_capture(path="b.json", complete=False, process={"pid": 2, "rank": 1}),
    ]
    ranks, places, words = browse(
        export("html", *captures),
        """return [texts("#processes td:first-child"), texts("#events .name"),
                   texts(".finding .pill")];""",
    )
    assert (ranks, places) == (["0", "1"], ["keep", "load", "scratch"])
    assert words == ["still held"] * 2


@in_browser
@pytest.mark.parametrize(("depth", "shortened"), [(20, False), (128, True)])
def test_ten_thousand_sites(depth, shortened):
    page = export("html", large_capture(depth))
    assert page.stat().st_size < 2_000_000
    count, rows, frames, note = browse(
        page,
        """
        const [count] = texts("#count");
        click("#more");
        const rows = all(".site").length;
        search("site_9998");
        click(".site");
        return [count, rows, texts(".details .name"), texts(".details .note")[0]];
        """,
    )
    assert (count, rows, frames[0]) == ("10,000 lines", 100, "site_9998")
    assert (len(frames) < depth) == ("left out" in note) == shortened


@pytest.fixture
def tensors_page(sim):
    return export("html", *sim.run("tensors", "training").captures)


@in_browser
def test_the_timeline_is_stacked_by_line_and_zooms(tensors_page):
    seen = browse(
        tensors_page,
        """
        const mouse = (type, clientX) => all("#timeline svg")[0].dispatchEvent(
          new MouseEvent(type, {clientX, clientY: 0}));
        const ticks = () => texts("#timeline .axis:last-of-type text").join();
        const seen = {keys: texts(".keys button"), whole: ticks()};
        mouse("mousedown", 700);
        mouse("mouseup", 800);
        seen.zoomed = ticks();
        click("#unzoom");
        seen.back = ticks();
        click(".keys button");
        return {...seen, opened: all(".details").length};
        """,
    )
    assert [key.split()[0] for key in seen["keys"]][-2:] == ["take", "training"]
    assert seen["whole"] == seen["back"] != seen["zoomed"] and seen["opened"] == 1


@in_browser
def test_frames_fold_and_the_device_is_accounted_for(tensors_page):
    folded, unfolded, parts, source = browse(
        tensors_page,
        """
        click("#measures button", "Peak");
        const folded = texts(".cell .name");
        click("#unfold");
        return [folded, texts(".cell .name"), texts(".part > span"), texts(".site .source").join()];
        """,
    )
    assert "tensor_new" in unfolded and "tensor_new" not in folded and "PyTorch" in folded
    assert {"in tensors of PyTorch", "unused in the pool of PyTorch"} <= set(parts)
    assert "tensor_new(" in source


@in_browser
def test_a_line_is_one_row_with_its_keeper():
    line = ("keep", "/home/a/cache.py", 7)
    sites = [site([line, ("step", "/home/a/train.py", n)], MiB, leaked=n % 2) for n in range(1, 5)]
    keepers = [{"site": 1, "path": "history[*]", "bytes": MiB, "blocks": 1}]
    rows, keeper, stacks = browse(
        export("html", write_capture(sites, keepers=keepers)),
        """click(".site");
        return [texts(".site .name"), texts(".site .keeper"), all(".details ol").length];""",
    )
    assert (rows, keeper, stacks) == (["keep"], ["kept by history[*]"], 3)
