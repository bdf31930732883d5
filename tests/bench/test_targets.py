"""The benchmark judges its figures rightly. The figures here are made up."""

from bench.results import Results
from bench.tables import render
from bench.targets import measured_targets
from gpu.native import MissingError


def verdicts(samples):
    return {t.what: t.verdict for t in measured_targets(Results("a machine", samples))}


def test_a_warm_block_is_held_against_the_best_waiting_peer():
    samples = {"warm": {"cupool": [0.7, 0.7, 9], "RMM": [0.1]}, "warm+wait": {"RMM": [1]}}
    assert list(verdicts(samples).values()) == ["met"]
    samples["warm+wait"]["CUB"] = [0.9]
    assert list(verdicts(samples).values()) == ["**missed**"]


def test_other_workloads_are_held_against_peers_that_do_not_wait_too():
    samples = {"threads": {"cupool": [1], "CUB": [1.9]}, "threads+wait": {"CUB": [5]}}
    assert list(verdicts(samples).values()) == ["**missed**"]


def test_what_was_not_measured_is_not_judged():
    assert verdicts({"warm": {"cupool": [0.7]}}) == {}


def test_a_failure_is_printed_and_costs_no_other_figure():
    results = Results("a machine")
    with results.attempt("RMM"):
        raise MissingError("not installed")
    with results.attempt("CUB"):
        results.add("warm", "CUB", 1.25)
        raise RuntimeError("status 1")
    text = render(results)
    assert "| CUB | 1.25 |" in text
    assert "Left out: RMM: not installed" in text
    assert "Failed: CUB: RuntimeError: status 1" in text
