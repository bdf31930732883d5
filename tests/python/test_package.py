"""`import cupool`. Each test's program checks itself."""

import os
import sys
import textwrap

import pytest
from harness import BUILD, COMMAND, MiB, json_report

PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]


@pytest.fixture(params=PYTHONS)
def run(request, sim, tmp_path, packages):
    def program(code, *flags):
        script = tmp_path / "script.py"
        script.write_text("import cupool\nfrom arrays import *\n" + textwrap.dedent(code))
        command = COMMAND, "run", *flags, request.param, script
        return sim.run(*command, preload=False, env={"PYTHONPATH": packages})

    return program


@pytest.mark.parametrize("array", ["Tensor", "DeviceAllocation"])
def test_a_region_gives_its_peak_and_what_was_kept(run, array):
    done = run(f"""
        history = []
        with cupool.region() as whole:
            before = {array}(16 * MiB)
            with cupool.region() as step:
                scratch = {array}(8 * MiB)
                history.append({array}(2 * MiB))
                del scratch
                history.append({array}(MiB))
            del before
        assert (step.peak_bytes, step.kept_bytes) == (10 * MiB, 3 * MiB), step
        assert (whole.peak_bytes, whole.kept_bytes) == (26 * MiB, 3 * MiB), whole
        assert [(line.line, line.bytes) for line in step.peak] == [(8, 8 * MiB), (9, 2 * MiB)]
        assert step.kept[0].kept_by == (("history[*]", 2 * MiB, 1),)
        assert "<code>history.append(" in step._repr_html_()
        assert "<module>" not in step._repr_html_()
        print(step)
    """)
    assert done.stdout.startswith("Peak 10 MiB above the start\n     8 MiB  <module> script.py:8")
    assert "Kept 3 MiB\n" in done.stdout and "kept by history[*]: 2 MiB" in done.stdout


def test_a_region_keeps_nothing_alive_and_passes_an_exception_on(run):
    run("""
        try:
            with cupool.region() as step:
                block = DeviceAllocation(MiB)
                raise KeyError
        except KeyError:
            del block
        assert step.kept_bytes == MiB and cupool.stats().live_bytes == 0
        for _ in range(40):
            with cupool.region() as idle:
                pass
        assert repr(idle) == "Peak 0 B above the start\\nKept 0 B"
    """)


def test_peaks_agree_with_a_count_of_a_random_program(run):
    run("""
        import random
        random.seed(1)
        makers = [eval("\\n" * n + "lambda size: DeviceAllocation(size)") for n in range(6)]
        live, levels = [], [0] * 6

        def step():
            if live and random.random() < 0.48:
                n, size, _ = live.pop(random.randrange(len(live)))
                levels[n] -= size
            else:
                n, size = random.randrange(6), random.choice([1, 700, 90_000])
                live.append((n, size, makers[n](size)))
                levels[n] += size
            return list(levels)

        for _ in range(8):
            start = step()
            with cupool.region(why=False) as region:
                peak = max([start] + [step() for _ in range(1500)], key=sum)
            changes = [high - low for high, low in zip(peak, start) if high != low]
            assert region.peak_bytes == sum(changes)
            assert region.kept_bytes >= sum(levels) - sum(start)
    """)


def test_stats_trim_and_why(run):
    run("""
        assert cupool.is_loaded() and cupool.why() == ()
        cache = {"a": Tensor(4 * MiB), "b": DeviceAllocation(2 * MiB)}
        DeviceAllocation(8 * MiB)
        assert cupool.stats(0).idle_bytes == 8 * MiB and cupool.stats(0).limit_bytes is None
        cupool.trim()
        assert cupool.stats().idle_bytes == 0
        found = [(line.bytes, line.kept_by[0].path) for line in cupool.why()]
        assert found == [(4 * MiB, "cache['a']"), (2 * MiB, "cache['b']")], found
    """)


def test_cells_show_their_source(run):
    done = run("""
        import linecache
        name, cell = "/nowhere/ipykernel_7/123.py", "kept = DeviceAllocation(MiB)\\n"
        linecache.cache[name] = (len(cell), None, [cell], name)
        with cupool.region() as step:
            exec(compile(cell, name, "exec"))
        assert step.kept[0].source == cell.strip()
        print(cupool.snapshot())
    """)
    (site,) = json_report(done.folder / done.stdout.strip())["sites"]
    assert (site["source"], site["live_bytes"]) == ("kept = DeviceAllocation(MiB)", MiB)


def test_a_pool_that_is_unseen_is_named(run, packages):
    (packages / "cupool").symlink_to(BUILD / "share/cupool/python/cupool")
    done = run("with cupool.region() as r: kept = Tensor(MiB)\nprint(r)", "--tensors=off")
    assert "Cannot see inside PyTorch's pool" in done.stdout and "script.py" not in done.stdout


@pytest.mark.parametrize(
    "call", ["stats()", "trim()", "snapshot()", "why()", "region().__enter__()"]
)
def test_with_no_preload_it_says_how_to_start(sim, call):
    variables = {"PYTHONPATH": BUILD / "share/cupool/python"}
    done = sim.bare(sys.executable, "-c", f"import cupool; cupool.{call}", status=1, env=variables)
    assert "NotLoadedError" in done.stderr and "cupool run python" in done.stderr


def test_with_no_tracking_it_says_so(sim):
    variables = {"PYTHONPATH": BUILD / "share/cupool/python"}
    code = "import cupool; cupool.why()"
    done = sim.run(sys.executable, "-c", code, status=1, env=variables, MODE="pool")
    assert "see CUPOOL_MODE" in done.stderr
