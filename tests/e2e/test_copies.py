"""Large pageable copies go through the ring, and give the same bytes: see copying.c."""

import pytest
from harness import MiB, line_of

pytestmark = pytest.mark.sanitize


def staged(run):
    return sum(line["staged"] for line in run.report["copies"])


@pytest.mark.parametrize(
    ("scenario", "fewest"),
    [
        ("odd_sizes", 8),
        ("mappings", 4),
        ("threads", 2),
        ("across_a_fork", 2),
        ("on_one_cpu", 2),
        ("in_a_new_context", 3),
    ],
)
def test_the_bytes_arrive(driver, scenario, fewest):
    assert staged(driver.run("copying", scenario, COPY_THREADS=3)) >= fewest


@pytest.mark.parametrize(
    "settings", [{}, {"COPY_THREADS": "off"}, {"MODE": "track", "COPY_THREADS": 3}]
)
def test_the_driver_copies_where_threads_are_not_to_be_had(driver, settings):
    assert staged(driver.run("copying", "on_one_cpu", **settings)) == 0


@pytest.mark.parametrize(("scenario", "count"), [("with_a_failing_call", 2), ("with_no_ring", 0)])
def test_the_driver_copies_after_a_failure(sim, scenario, count):
    assert staged(sim.run("copying", scenario, COPY_THREADS=3)) == count


@pytest.mark.parametrize("size", [2 * MiB, 4 * MiB])
def test_it_waits_no_more_than_the_driver(driver, size):
    arguments = "copying", "behind_a_waiting_kernel", size
    assert driver.run(*arguments, COPY_THREADS=3).stdout == driver.bare(*arguments).stdout


def test_the_ring_and_its_threads_decay(sim):
    sim.run("copying", "decaying", COPY_THREADS=3, DECAY="200ms")


def test_copies_are_on_their_lines(sim):
    copies = sim.run("copying", "on_one_cpu").report["copies"]
    line = line_of("tests/programs/copying.c", "WARMING")
    (warming,) = (each for each in copies if each["where"]["line"] == line)
    assert (warming["calls"], warming["bytes"]) == (4, 84 * MiB) and warming["ns"] > 0
