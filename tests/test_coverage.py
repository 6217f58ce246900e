"""The intervals and p-values keep their promises, in a seeded simulation of every protocol."""

import pytest

from experiments.accuracy import coverage


@pytest.mark.parametrize("protocol", coverage.PROTOCOLS)
def test_equal_models_seldom_differ_and_the_interval_covers_the_true_score(protocol):
    rates = coverage.simulate(protocol, worlds=300)
    assert rates["false alarms"] <= 0.07
    assert rates["covered"] >= 0.9


def test_the_test_over_runs_alone_would_fail_this_and_a_real_gap_is_still_found():
    assert coverage.simulate("repeated k-fold", worlds=100)["false alarms over runs"] > 0.2
    assert coverage.simulate("random", worlds=50, handicap=0.7)["false alarms"] > 0.8
