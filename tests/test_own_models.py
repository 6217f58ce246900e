"""A user's module gets the sweep, and a mistake in it is an error."""

import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcite
from jaxcite import InputError, nn, ops
from tests.helpers import assert_same_runs


class Skip(linen.Module):
    classes: int
    hops: int | None = 2
    between: str = ""
    dropout: float = 0.5

    @linen.compact
    def __call__(self, x, graph, *, train):
        first = h = nn.Dense(8)(nn.Dropout(self.dropout, train)(x, graph))
        for layer in range(2):
            edges = graph.hop(layer)
            h = linen.relu(ops.neighbour_mean(edges, h) + ops.own_rows(edges, first))
        if self.between == "batch norm":
            h = linen.BatchNorm(use_running_average=not train, momentum=0.5)(h)
        if self.between == "gated mean":
            h += self.param("gate", linen.initializers.zeros, ()) * h.mean(axis=0)
        if self.between == "plain skip":
            h += first
        if self.between == "linen dropout":
            h = linen.Dropout(self.dropout, deterministic=not train)(h)
        return nn.Dense(self.classes)(h)


def fit(model, data, **options):
    return jaxcite.fit(model, data, **{"seeds": 2, "epochs": 25} | options)


def test_declaring_hops_changes_nothing_but_the_speed(small):
    declared, undeclared = fit(Skip, small), fit(Skip(3, hops=None), small)
    assert declared.test_accuracy.mean > 0.55
    assert_same_runs(declared.runs, undeclared.runs)


@pytest.mark.parametrize(
    "fields", [{"hops": 1}, {"between": "batch norm"}, {"between": "gated mean"}, {"between": "plain skip"}], ids=str
)
def test_a_model_that_cropping_would_change_is_refused(small, fields):
    with pytest.raises(InputError, match="declares hops"):
        fit(Skip(3, **fields), small)


def test_batch_norm_works_on_the_whole_graph_and_its_statistics_are_saved(small, tmp_path):
    model = Skip(3, hops=None, between="batch norm")
    result = fit(model, small, seeds=1, out=tmp_path)
    assert np.abs(result.runs.weights["batch_stats"]["BatchNorm_0"]["mean"]).max() > 0
    np.testing.assert_array_equal(jaxcite.load_result(tmp_path, Skip).predict().classes, result.runs.predictions[0])
    with pytest.raises(InputError, match="trained with between = 'batch norm'"):
        jaxcite.load_result(tmp_path, Skip(3, hops=None))
    without_code = jaxcite.load_result(tmp_path)
    assert without_code.test_accuracy.mean == result.test_accuracy.mean
    with pytest.raises(InputError, match="your own module"):
        without_code.predict()


def test_linens_own_dropout_is_fine_and_an_instance_keeps_its_fields(small):
    result = fit(Skip(3, between="linen dropout", dropout=0.1), small)
    assert result.config["dropout"] == 0.1
    assert result.test_accuracy.mean > 0.55


class Plain(linen.Module):
    outputs: int

    @linen.compact
    def __call__(self, x, graph, train):
        return linen.Dense(self.outputs)(x)


@pytest.mark.filterwarnings("ignore:Sparse features")
def test_logits_of_the_wrong_shape_are_refused(small):
    for model in (Plain(2), nn.GCN(5)):
        with pytest.raises(InputError, match=r"shape \(400, 3\)"):
            fit(model, small)


def test_a_module_that_knows_nothing_of_jaxcite_works_with_a_warning(small):
    with pytest.warns(UserWarning, match="jaxcite.nn.Dense"):
        assert fit(Plain(3), small).test_accuracy.mean > 0.45


class Unlucky(linen.Module):
    @linen.compact
    def __call__(self, x, graph, *, train):
        luck = jax.lax.stop_gradient(self.param("luck", linen.initializers.normal(), ()))
        return nn.Dense(3)(x) * jnp.where(luck > 0, 1, jnp.nan)


def test_diverged_seeds_are_named_and_do_not_harm_their_batch(small):
    result = fit(Unlucky(), small, seeds=8, batch_size=8)
    diverged = result.runs.weights["params"]["luck"] <= 0
    assert 0 < diverged.sum() < 8
    np.testing.assert_array_equal(result.runs.diverged, diverged)
    assert result.test_accuracy.mean == pytest.approx(result.test_accuracy.per_seed[~diverged].mean())
    assert [score is None for score in result.to_dict()["test_accuracy"]["per_seed"]] == diverged.tolist()
    assert f"seed {np.flatnonzero(diverged)[0]}" in result.notes[0]


def test_a_saved_run_is_not_mistaken_for_that_of_changed_code(small, tmp_path):
    def version(activation, rate=0.1):
        class Mine(linen.Module):
            @linen.compact
            def __call__(self, x, graph, *, train):
                self.sow("losses", "unused", jnp.ones(()))
                return linen.Dropout(rate, deterministic=not train)(activation(nn.Dense(3)(x)))

        return Mine()

    first = fit(version(jnp.tanh), small, out=tmp_path)
    assert fit(version(jnp.tanh), small, out=tmp_path).seconds == first.seconds
    for changed in (version(jnp.sin), version(jnp.tanh, rate=0.9)):
        with pytest.raises(InputError, match="already holds another run"):
            fit(changed, small, out=tmp_path)


def test_a_saved_run_takes_only_the_module_that_was_trained(small, fitted, tmp_path):
    def version(after=lambda logits: logits, extra=False):
        class Mine(linen.Module):
            @linen.compact
            def __call__(self, x, graph, *, train):
                logits = after(nn.Dense(3)(x))
                return logits + nn.Dense(3)(x) if extra else logits

        return Mine()

    fit(version(), small, out=tmp_path / "own")
    assert len(jaxcite.load_result(tmp_path / "own", version()).predict()) == 400
    for other, message in ((version(lambda logits: 2 * logits), "other predictions"), (version(extra=True), "Dense_1")):
        with pytest.raises(InputError, match=f"not the module that was trained.*{message}"):
            jaxcite.load_result(tmp_path / "own", other)
    fitted("gcn").save(tmp_path / "gcn")
    with pytest.raises(InputError, match="GLN is not the module"):
        jaxcite.load_result(tmp_path / "gcn", nn.GLN)


def test_likely_first_mistakes_get_advice(small):
    class NoTrain(linen.Module):
        def __call__(self, x, graph):
            return x

    class DropsFeatures(linen.Module):
        @linen.compact
        def __call__(self, x, graph, train):
            return nn.Dense(3)(linen.Dropout(0.5, deterministic=not train)(x))

    for model, advice in ((NoTrain, r"\*, train"), (DropsFeatures, "jaxcite.nn.Dropout")):
        with pytest.raises(InputError, match=advice):
            fit(model, small)
