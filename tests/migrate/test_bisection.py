"""Finding the fixes that break a build."""

from hypothesis import given
from hypothesis import strategies as st

from cccl_fix.migrate.bisection import sift


@given(st.lists(st.booleans(), max_size=40))
def test_exactly_the_bad_units_are_left_out(is_bad):
    def failure_of(units):
        return next((f"unit {unit}" for unit in units if is_bad[unit]), None)

    kept, failed = sift(range(len(is_bad)), failure_of)
    assert kept == [unit for unit, bad in enumerate(is_bad) if not bad]
    assert failed == [(unit, f"unit {unit}") for unit, bad in enumerate(is_bad) if bad]


@given(st.integers(0, 63))
def test_one_bad_unit_costs_few_builds_and_only_the_verdict_is_repeated(bad):
    trials = []
    sift(range(64), lambda units: trials.append(tuple(units)) or (bad in units or None))
    assert len(trials) - 1 == len(set(trials)) <= 2 * 6 + 2


def test_of_two_that_clash_one_is_kept():
    kept, failed = sift("abcd", lambda units: {"a", "d"} <= set(units) or None)
    assert (kept, failed) == (list("abc"), [("d", True)])


def test_a_unit_that_needs_a_later_one_is_kept():
    def failure_of(units):
        return "b" in units or ("a" in units and "d" not in units) or None

    assert sift("abcd", failure_of) == (list("acd"), [("b", True)])
