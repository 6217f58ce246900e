"""The stopping rules, on curves whose outcome can be worked out by eye."""

import jax.numpy as jnp
import numpy as np
import pytest

import jaxcite
from jaxcite.training.selection import Records, as_points, judge


def play(rule, losses=None, correct=None, patience=0, window=1):
    """The epoch that is kept, and the one in which the run stops."""
    records, kept, length = Records.start(window), None, len(losses or correct)
    for epoch, scores in enumerate(zip(losses or [1] * length, correct or [1] * length, strict=True), 1):
        records, keep, stop = judge(rule, records, jnp.int32(epoch), jnp.int32(patience), *map(jnp.float32, scores))
        kept = epoch if keep else kept
        if stop:
            return kept, epoch
    return kept, None


def test_accuracy_keeps_the_first_of_equal_records():
    assert play("accuracy", correct=[0, 0, 0]) == (1, None)
    assert play("accuracy", correct=[1, 5, 5, 4, 9], patience=2) == (2, 4)


def test_score_then_loss_outlasts_a_plateau_while_the_loss_falls_and_breaks_ties_by_it():
    losses, correct = [9, 8, 7, 6, 5, 4, 5, 5, 5], [5, 5, 5, 5, 8, 8, 8, 7, 7]
    assert play("accuracy", losses, correct, patience=2) == (1, 3)
    assert play("score-then-loss", losses, correct, patience=2) == (6, 8)


def test_score_then_loss_does_not_wait_for_a_loss_that_only_creeps():
    assert play("score-then-loss", [1 - epoch / 1000 for epoch in range(30)], [9] + [5] * 29, patience=5) == (1, 6)


@pytest.mark.parametrize("nodes", [7, 500, 3001, 1_000_003])
def test_each_right_node_is_worth_the_same_whole_points(nodes):
    right = np.unique(np.linspace(0, nodes, 200).astype(int))
    points = as_points(jnp.float32(right) / nodes, jnp.float32(nodes))
    np.testing.assert_array_equal(points, right * max(2**14 // nodes, 1))


def test_a_window_prefers_a_plateau_to_a_spike():
    assert play("accuracy", correct=[1, 9, 1, 1, 6, 6, 6, 6, 1], window=4) == (8, None)


def test_loss_keeps_the_lowest():
    assert play("loss", losses=[3, 2, 2.5, 1, 4, 4, 4, 0], patience=3) == (4, 7)


def test_gat_keeps_when_both_tie_and_waits_while_either_does():
    assert play("loss-and-accuracy", [3, 3, 2, 4, 4, 4], [5, 5, 4, 5, 4, 4], patience=2) == (2, 6)


def test_grand_keeps_the_lowest_loss_and_waits_while_either_ties():
    assert play("patient-loss", [3, 2, 4, 4, 4, 4, 1], [5, 4, 4, 5, 4, 4, 9], patience=2) == (2, 6)


def test_grand_plus_keeps_what_is_level_with_the_last_kept_and_counts_only_lower_scores():
    losses, correct = [3, 4, 2, 3, 1, 3, 1, 0], [5, 9, 6, 7, 5, 6, 5, 9]
    assert play("both-improve", losses, correct, patience=2) == (3, 7)


def test_gcn_stops_no_sooner_than_the_twelfth_epoch_and_keeps_the_last():
    assert play("rising-loss", list(range(1, 20)), window=10) == (12, 12)
    assert play("rising-loss", [*range(30, 15, -1), 20, 21], window=10) == (17, 17)


def test_the_loss_that_stops_gcn_includes_the_penalty(small):
    # The weights start below the size that they grow to, so the penalty rises while the plain loss still falls.
    result = jaxcite.fit("gcn", small, recipe="paper", seeds=4, decay=0.02, lr=0.05)
    rising = [
        losses[epochs - 1] > losses[epochs - 11 : epochs - 1].mean()
        for losses, epochs in zip(result.runs.curves["val_loss"], result.runs.epochs, strict=True)
    ]
    assert result.runs.epochs.max() < 200
    assert not all(rising)
    np.testing.assert_array_equal(result.runs.best_epoch, result.runs.epochs)
    assert result.config["window"] == pytest.approx(10)
