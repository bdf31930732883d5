"""Prometheus's format, and following a running job."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
import time
from pathlib import Path

from command.samples import HOSTILE_NAMES, export, hostile_capture, large_capture, small_capture
from harness import COMMAND, MiB, cupool
from prometheus_client.parser import text_string_to_metric_families


def parse(text):
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    assert len({(each.name, *sorted(each.labels.items())) for each in samples}) == len(samples)
    return samples


def values(samples, name, label):
    return {each.labels.get(label): each.value for each in samples if each.name == "cupool_" + name}


def test_live_bytes_by_line():
    samples = parse(export("prometheus", small_capture()).read_text())
    assert values(samples, "live_bytes", "line") == {
        "/home/a/cache.py:7": 12 * MiB,
        "/home/a/data.py:12": MiB,
    }
    assert values(samples, "allocations_total", "program") == {"python": 505}


def test_any_name_is_a_sound_label():
    samples = parse(export("prometheus", hostile_capture()).read_text(encoding="utf-8"))
    assert set(HOSTILE_NAMES) <= set(values(samples, "live_bytes", "function"))


def test_the_series_are_bounded_and_lose_nothing():
    samples = parse(export("prometheus", capture := large_capture(2)).read_text())
    lines = values(samples, "live_bytes", "line")
    assert len(samples) < 70 and len(lines) == 51 and "other" in lines
    assert f'"leaked_bytes": {sum(map(int, lines.values()))}' in Path(capture).read_text()


def test_growth_and_pools(sim):
    grown = sim.run("ending", "grow", "return")
    samples = parse(cupool("report", "--format=prometheus", *grown.captures).stdout)
    assert values(samples, "growth_bytes", "function") == {"take": 80 * MiB}
    assert values(samples, "growth_bytes_per_second", "function")["take"] > 0
    pooled = sim.run("tensors", "training")
    samples = parse(cupool("report", "--format=prometheus", *pooled.captures).stdout)
    parts = values([each for each in samples if each.labels.get("pool")], "device_bytes", "part")
    assert parts == {"tensors": 8 * MiB, "unused": 56 * MiB}


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_watched_file_is_replaced_in_one_step():
    capture, output = small_capture(complete=False), Path("job.prom")
    command = [COMMAND, "report", "--watch", "--format=prometheus", "-o", output, capture]
    with subprocess.Popen(command) as watcher:
        wait_for(output.exists)
        with output.open() as first:
            os.replace(small_capture(path="next"), capture)
            assert watcher.wait(30) == 0
            assert values(parse(first.read()), "running", "pid") == {"41": 1}
    assert values(parse(output.read_text()), "running", "pid") == {"41": 0}
    assert sorted(os.listdir()) == ["capture.json", "job.prom"]


def test_a_terminal_gets_one_screen():
    terminal, its_side = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 8, 80, 0, 0))

    def next_screen():
        text = b""
        while not text.endswith(b"\033[J\033[?7h"):
            text += os.read(terminal, 65536)
        return text.split(b"\033[H")[1]

    capture = small_capture(complete=False)
    with subprocess.Popen([COMMAND, "report", "--watch", capture], stdout=its_side) as watcher:
        running = next_screen()
        os.replace(small_capture(path="next"), capture)
        last = next_screen()
        assert watcher.wait(30) == 0
    assert b"still holds" in running and running.count(b"\n") == 7
    assert b"leaked" in last and b"Busiest" in last
