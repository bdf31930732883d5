"""What the report says of a Python program."""

import pytest
from harness import MiB, json_report, line_of

SCRIPT = "tests/e2e/clients.py"


@pytest.fixture(params=["ctypes", "ctypes-with-gil", "bindings"])
def client(request):
    if request.param == "bindings":
        pytest.importorskip("cuda.bindings")
    return request.param


def lines(site):
    return [frame["line"] for frame in site["frames"] if (frame["file"] or "").endswith(SCRIPT)]


@pytest.mark.parametrize("scenario", ["leak", "leak_on_a_thread"])
def test_a_leak_is_named_by_its_python_line(driver, client, scenario):
    run = driver.python(SCRIPT, client, scenario, LEAK_EXIT_CODE=23, status=23)
    (site,) = run.report["sites"]
    call = line_of(SCRIPT, "# " + client.split("-")[0])
    assert (site["where"]["function"], site["where"]["line"]) == ("allocate", call)
    assert lines(site)[:2] == [call, line_of(SCRIPT, "# the leak")]
    assert not any("PyEval" in (frame["function"] or "") for frame in site["frames"])
    assert site["leaked_bytes"] == 1234
    assert f"clients.py:{call}" in run.stderr


@pytest.mark.parametrize("scenario", ["growing_list", "growing_local_list"])
def test_growth_is_found_though_all_was_freed(sim, scenario):
    run = sim.python(SCRIPT, "ctypes", scenario, LEAK_EXIT_CODE=23, status=23)
    (site,) = (site for site in run.report["sites"] if site["verdict"] != "freed")
    assert (site["verdict"], site["growing"], site["leaked_bytes"]) == ("growing", True, 0)
    assert line_of(SCRIPT, "# the step") in lines(site)


def test_weights_and_a_bounded_cache_raise_no_alarm(sim):
    run = sim.python(SCRIPT, "ctypes", "bounded_cache", LEAK_EXIT_CODE=23)
    assert {site["verdict"] for site in run.report["sites"]} == {"freed"}


def test_a_failed_free_is_listed_with_its_error(sim):
    run = sim.python(SCRIPT, "ctypes", "failed_free")
    (site,) = run.report["sites"]
    assert site["leaked_bytes"] == 5000
    assert line_of(SCRIPT, "# the array whose free fails") in lines(site)
    assert run.capture["events"][0]["type"] == "failed_free"


def test_each_worker_has_its_capture_and_the_launcher_none(driver):
    run = driver.python(SCRIPT, "ctypes", "workers")
    assert [json_report(path)["totals"]["leaked_bytes"] for path in run.captures] == [1234, 1234]


def test_the_interface_from_ctypes(sim):
    assert sim.python(SCRIPT, "ctypes", "interface").stdout == f"{4 * MiB}\n0\n"
