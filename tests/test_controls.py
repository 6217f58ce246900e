"""A researcher's own loss, optimiser, splits and variants, each against the same steps taken by hand."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen

import jaxcite
from jaxcite import InputError, Split, nn, ops
from tests.helpers import assert_close, assert_same_runs

cross_entropy = optax.softmax_cross_entropy_with_integer_labels


class Penalised(linen.Module):
    classes: int
    on_weights: float = 0.0
    on_nodes: float | None = None
    hops = 1

    @linen.compact
    def __call__(self, x, graph, *, train):
        kernel = self.param("kernel", linen.initializers.normal(), (x.shape[1], self.classes))
        logits = linen.LayerNorm(name="norm")(ops.convolve(graph.hop(0), x, kernel))
        self.sow("losses", "weights", self.on_weights * jnp.abs(kernel).sum())
        if self.on_nodes is not None:
            self.sow("losses", "nodes", self.on_nodes * (logits**4).mean())
        return logits


def by_hand(model, data, loss, optimizer, steps=10):
    """The training losses of seed 0."""
    params = jaxcite.fit(model, data, seeds=1, epochs=1, lr=0.0).runs[0].weights["params"]
    inputs, train = jaxcite.model_inputs(data), data.split.train

    @jax.jit
    def step(params, state, inputs):
        def objective(params):
            logits, sown = model.apply({"params": params}, *inputs, train=True, mutable="losses")
            return loss(logits[train], data.labels[train]) + sum(jax.tree.leaves(sown))

        value, gradient = jax.value_and_grad(objective)(params)
        updates, state = optimizer.update(gradient, state, params)
        return optax.apply_updates(params, updates), state, value

    state, losses = optimizer.init(params), []
    for _ in range(steps):
        params, state, value = step(params, state, inputs)
        losses.append(value)
    return np.array(losses)


def focal(logits, labels):
    each = cross_entropy(logits, labels)
    return (1 - jnp.exp(-each)) ** 2 * each


def clipped_sgd(lr):
    schedule = optax.cosine_decay_schedule(lr, 10)
    return optax.chain(optax.clip_by_global_norm(0.5), optax.sgd(schedule, momentum=0.9))


def test_sown_losses_own_loss_class_weights_and_own_optimizer_train_as_by_hand(small):
    model, weights = Penalised(3, on_weights=0.01, on_nodes=0.1), np.array([1.0, 2, 5])
    options = {"loss": focal, "class_weights": weights, "optimizer": clipped_sgd, "lr": 0.03}
    result = jaxcite.fit(model, small, seeds=3, batch_size=3, epochs=10, **options)
    expected = by_hand(model, small, lambda z, y: jnp.average(focal(z, y), weights=weights[y]), clipped_sgd(0.03))
    assert_close(result.runs.curves["train_loss"][0], expected, 1e-4)
    assert result.config["decay"] == 0
    assert "own loss, own optimizer" in result.heading()


def test_a_loss_on_nodes_is_known_for_one_even_at_a_weight_of_zero_or_without_hops(small):
    class Deep(Penalised):
        hops, mixes_nodes = None, False

    for model in (Penalised(3, on_nodes=0.0), Deep(3, on_nodes=0.1)):
        with pytest.raises(jaxcite.InputError, match="sown loss on nodes"):
            jaxcite.fit(model, small, inductive=True)
    assert jaxcite.fit(Penalised(3, on_weights=0.1), small, inductive=True, seeds=1, epochs=1).test_score.mean > 0


def test_a_given_split_is_never_drawn_anew(small):
    assert jaxcite.draw_splits(small, split=small.split)[0].test.tolist() == small.split.test.tolist()
    with pytest.raises(jaxcite.InputError, match="split that is given"):
        jaxcite.fit("gcn", small, split=small.split, train_per_class=5)


def test_default_is_adamw_that_spares_the_norms_and_balanced_weights_even_the_classes_out(small):
    model, train = Penalised(3), small.labels[small.split.train]
    result = jaxcite.fit(model, small, seeds=1, epochs=10, class_weights="balanced", decay=3.0)
    mask = {"kernel": True, "norm": {"scale": False, "bias": False}}
    adamw = optax.adamw(result.config["lr"], eps=result.config["eps"], weight_decay=3.0, mask=mask)
    expected = by_hand(
        model, small, lambda z, y: jnp.average(cross_entropy(z, y), weights=1 / np.bincount(train)[y]), adamw
    )
    assert_close(result.runs.curves["train_loss"][0], expected, 1e-4)


def test_a_model_says_which_parameters_decay_and_an_own_optimizer_takes_a_decay_that_is_given(small):
    class Spared(Penalised):
        def decays(self, path):
            return path != ("kernel",)

    fit = functools.partial(jaxcite.fit, Spared, small, seeds=1, epochs=1, optimizer=lambda lr: optax.scale(0.0))
    start, decayed = (fit(lr=0.1, decay=decay, decay_on="all").runs[0].weights["params"] for decay in (0.0, 5.0))
    np.testing.assert_array_equal(decayed["kernel"], start["kernel"])
    assert_close(decayed["norm"]["scale"], np.full(3, 0.5))


@pytest.mark.parametrize("layers", [3, 7])
def test_stack_decay_reaches_the_same_layers_at_any_depth(small, layers):
    fit = functools.partial(
        jaxcite.fit, "mlp", small, seeds=1, epochs=1, layers=layers, hidden=4, lr=0.1, eps=1e9, decay=0.0
    )
    start, decayed = (fit(stack_decay=strength).runs[0].weights["params"] for strength in (0.0, 5.0))
    for name in start:
        is_outer = name in ("layer_0", f"layer_{layers - 1}")
        assert_close(
            decayed[name], jax.tree.map(lambda w, is_outer=is_outer: w if is_outer else w / 2, start[name]), 1e-3
        )


def test_a_search_takes_the_controls_and_a_changed_loss_is_another_job(small, tmp_path):
    options = {"loss": focal, "optimizer": optax.lion, "epochs": 25, "out": tmp_path, "seeds": 1}
    tuned = jaxcite.tune(Penalised, small, space={"on_weights": [0.0, 9.0], "lr": [0.003]}, final_seeds=1, **options)
    assert tuned.search.trials[0].score != tuned.search.trials[1].score
    with pytest.raises(InputError, match="another run, which differs in 'loss'"):
        jaxcite.fit(Penalised, small, **options | tuned.search.winner.settings | {"loss": cross_entropy})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": optax.softmax_cross_entropy}, "class indices"),
        ({"loss": lambda logits, labels: logits}, r"gives shape \(4, 3\)"),
        ({"loss": lambda z, y: cross_entropy(z, y).mean(), "class_weights": "balanced"}, "for each node"),
        ({"optimizer": optax.sgd(0.1)}, "function of the learning rate"),
        ({"optimizer": lambda lr: optax.sgd(lr if lr > 0 else 1)}, "traced learning rate"),
        ({"optimizer": optax.sgd, "eps": 0.1}, "eps is Adam's"),
        ({"class_weights": [1, 2]}, "each of the 3 classes"),
        ({"split": [np.arange(3)]}, "jaxcite.Split"),
        ({"train_per_class": 200}, "needs 200 labelled nodes"),
    ],
)
def test_a_mistake_in_a_control_is_named(small, options, message):
    with pytest.raises(InputError, match=message):
        jaxcite.fit("mlp", small, seeds=1, epochs=1, **options)


def test_splits_as_a_list_as_masks_and_as_the_datas_own_form_one_paired_sweep(small):
    order = np.random.default_rng(0).permutation(400)
    splits = [Split(order[:30], order[30:80], order[80:200]), Split(order[200:240], order[240:300], order[300:])]
    masks = Split(
        *(np.column_stack([np.isin(range(400), each.parts[part]) for each in splits]) for part in splits[0].parts)
    )
    fit = functools.partial(jaxcite.fit, "gcn", epochs=25)
    listed, own = fit(small, split=splits), dataclasses.replace(small, split=masks)
    assert (listed.runs.split.tolist(), "2 given splits" in listed.heading()) == ([0, 1], True)
    assert_same_runs(fit(own).runs, listed.runs)
    np.testing.assert_array_equal(own.split.val, np.sort(order[30:80]))
    assert jaxcite.compare([listed, jaxcite.fit("lp", small, split=masks)]).differences[0].paired
    assert len(jaxcite.fit("lp", own, splits=1, seeds=1).splits) == 1


def test_so_many_nodes_a_class_train_and_validate_and_the_rest_are_tested(small):
    for split in jaxcite.draw_splits(small, train_per_class=5, val_per_class=7, splits=2):
        assert [np.bincount(small.labels[nodes]).tolist() for nodes in (split.train, split.val)] == [[5] * 3, [7] * 3]
        assert len(split.test) == 400 - 36


def test_variants_have_their_own_names_recipes_and_folders(small, tmp_path):
    variants = {
        "a/b": "lp",
        "A/b": nn.LabelPropagation(3, alpha=0.5),
        "=other": {"model": "lp", "recipe": "pyg", "steps": 2},
    }
    results = jaxcite.fit_all(variants, small, seeds=2, out=tmp_path, steps=9)
    assert [(each.config["recipe"], each.config["steps"]) for each in results.values()] == [
        ("default", 9),
        ("default", 9),
        ("pyg", 2),
    ]
    assert len(jaxcite.load_results(tmp_path)) == 3
    assert list(jaxcite.compare(results).entries) == list(variants)
    jaxcite.write_report(results, tmp_path / "page.html")
    assert "Gain over a/b" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_copies_with_other_edges_or_features_are_paired_with_the_original_and_can_be_drawn(small, tmp_path):
    ends = np.array([small.graph.senders, small.graph.receivers])
    copies = {
        1.0: small,
        0.1: small.with_edges(ends[:, :120]),
        0.5: small.with_edges(ends[:, :600]).with_features(np.eye(400)),
    }
    results = {share: jaxcite.fit("lp", copy, seeds=2) for share, copy in copies.items()}
    assert [each.paired for each in jaxcite.compare(results.values()).differences] == [True] * 3
    (line,) = jaxcite.plot_scores(results, "share of edges", tmp_path / "curve.svg").axes[0].lines
    assert_close(
        line.get_xydata(), np.array([(share, 100 * results[share].test_score.mean) for share in sorted(results)])
    )
    assert "<svg" in (tmp_path / "curve.svg").read_text()
    with pytest.raises(InputError, match="two results at alpha"):
        jaxcite.plot_scores(results.values(), "alpha")


def test_several_data_sets_give_one_table_with_the_best_and_its_equals_in_bold(small, fitted):
    names = [f"graph number {index}" for index in range(7)]
    copies = [
        dataclasses.replace(small, name=name, labels=np.roll(small.labels, index)) for index, name in enumerate(names)
    ]
    gcn, lp = fitted("gcn"), jaxcite.fit("lp", small, seeds=6)
    useless = dataclasses.replace(lp, runs=dataclasses.replace(lp.runs, predictions=0 * lp.runs.predictions))
    on_each = {"gcn": gcn, "twin": gcn, "useless": useless}
    grid = jaxcite.compare(
        {name: [dataclasses.replace(each, data=copy) for copy in copies] for name, each in on_each.items()}
    )
    table, cell = grid.scores_table(), f"{100 * gcn.test_score.mean:.1f} ± {100 * gcn.test_score.std:.1f}"
    assert table.columns == ["model", *names]
    rows = table.to_markdown().splitlines()[2:5]
    assert [row.startswith(f"| {name} | **{cell}** |") for name, row in zip(on_each, rows, strict=True)] == [
        True,
        True,
        False,
    ]
    assert table.to_latex().count(r"\begin{tabular}") == 2, "seven such columns do not fit a page"
    assert (table.to_latex() + grid.differences_table().to_latex()).isascii(), "pdflatex stops at a sign that it lacks"
    assert f"gcn,{cell} *" in table.to_csv()
    assert len(grid.differences_table().rows) == 21


def test_things_display_as_tables_in_a_notebook_and_text_stays_text(small):
    data = dataclasses.replace(small, name="<script>")
    result = jaxcite.tune("lp", data, space={"alpha": [0.5]}, seeds=1, final_seeds=2)
    for thing in (data, result, result.search, jaxcite.compare([result, result])):
        assert "<table>" in thing._repr_html_()
        assert "&lt;script&gt;" in thing._repr_html_()
        assert "<script>" not in thing._repr_html_()
