"""The targets for conditions, fates and plans, on small seeded reruns of the benchmark."""

import follow_up
import pytest


@pytest.mark.slow
def test_a_fork_into_named_fates_is_found_only_where_there_is_one():
    rows = follow_up.measured(follow_up.fates, follow_up.FATES, range(6))
    counts = {row["course"]: row["count"] for row in rows}
    assert counts.pop("fork") >= 5 and sum(counts.values()) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["doubled: (30, 1)", "doubled: (30, 3)"])
def test_a_plan_foretells_the_power(name):
    (row,) = follow_up.measured(follow_up.plans, [name], range(10))
    assert row["ci_low"] - 0.02 <= row["power"] <= row["ci_high"] + 0.02


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("identical", 0), ("removed", 5), ("delayed", 5)])
def test_conditions_rerun(name, count):
    (row,) = follow_up.measured(follow_up.conditions, [name], range(5))
    assert row["count"] == count
