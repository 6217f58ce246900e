"""Each analysis against a plain loop or dense matrices."""

import dataclasses
import html.parser

import numpy as np
import pytest

import jaxcite
from jaxcite import InputError, analysis
from tests.helpers import dense_adjacency, scaled


@pytest.fixture(scope="module")
def agnn(small):
    return jaxcite.fit("agnn", small, seeds=3, epochs=50, layers=2, fixed_betas=[0.0])


@pytest.fixture(scope="module")
def matrices(agnn, small):
    """Attention as dense matrices: runs × layers × target × source."""
    dense = np.zeros((3, 2, 400, 400))
    for run in range(3):
        for layer in agnn.attention(run):
            dense[run, layer.layer, layer.target, layer.source] = layer.weight[:, 0]
    return dense


def relevance_of(attention, small):
    return attention * dense_adjacency(small.graph).sum(1, keepdims=True) - 1


def test_accuracy_by_class_and_degree_and_the_confusion_matrix(fitted, small):
    gcn, mlp, test = fitted("gcn"), fitted("mlp"), small.split.test
    right, mlp_right = (each.runs.predictions[:, test] == small.labels[test] for each in (gcn, mlp))
    group = analysis.accuracy_by_class(gcn)["Topic_1"]
    assert group.scores.per_seed == pytest.approx(right[:, small.labels[test] == 1].mean(1))
    middling = np.isin(dense_adjacency(small.graph).sum(1)[test] - 1, [2, 3, 4])
    by_degree = analysis.accuracy_by_degree(gcn)
    assert (by_degree["2–4"].nodes, by_degree["50+"].scores.mean) == (middling.sum(), None)
    gain = analysis.gain_by_degree(gcn, mlp)["2–4"].scores.per_seed
    assert gain == pytest.approx(right[:, middling].mean(1) - mlp_right[:, middling].mean(1))
    mistaken = (gcn.runs.predictions[:, test] == 2) & (small.labels[test] == 0)
    assert analysis.confusion_matrix(gcn)[0, 2] == pytest.approx(mistaken.sum() / 6)


def test_the_attention_read_out_is_the_one_that_gives_the_logits(agnn, matrices, small):
    p = agnn.runs[1].weights["params"]
    x = scaled(small.features, agnn.config["scaling"])
    h = matrices[1, 1] @ matrices[1, 0] @ np.maximum(x @ p["layer_0"]["kernel"] + p["layer_0"]["bias"], 0)
    np.testing.assert_array_equal(
        (h @ p["layer_1"]["kernel"] + p["layer_1"]["bias"]).argmax(1), agnn.runs.predictions[1]
    )


def test_uniform_attention_has_no_relevance_and_no_ranking(agnn):
    np.testing.assert_allclose(analysis.edge_relevance(agnn, 0).relevance, 0, atol=1e-6)
    assert analysis.same_class_shares(agnn, 0).top.mean is None


def test_relevance_by_class_and_by_degree(agnn, matrices, small):
    relevance, linked = relevance_of(matrices[:, 1].mean(0), small), dense_adjacency(small.graph) > 0
    for centre, neighbour in ((0, 0), (1, 2)):
        pairs = linked & np.outer(small.labels == centre, small.labels == neighbour)
        assert analysis.class_relevance(agnn)[centre, neighbour] == pytest.approx(relevance[pairs].mean(), abs=1e-6)
    from_leaves = linked & ~np.eye(400, dtype=bool) & (small.graph.degrees == 1)
    assert analysis.attention_by_degree(agnn)["0–1"].relevance == pytest.approx(relevance[from_leaves].mean(), abs=1e-6)


def test_same_class_shares(agnn, matrices, small):
    target, source = small.graph.receivers, small.graph.senders
    same, shares = small.labels[target] == small.labels[source], analysis.same_class_shares(agnn)
    ranked = same[np.argsort(relevance_of(matrices[2, 1], small)[target, source])]
    assert (shares.top.per_seed[2], shares.bottom.per_seed[2]) == pytest.approx(
        (ranked[-100:].mean(), ranked[:100].mean())
    )
    assert shares.base_rate == pytest.approx(same.mean())


def test_betas_and_the_neighbourhood(agnn, matrices, small):
    betas = analysis.learned_betas(agnn)
    np.testing.assert_array_equal(betas.T, [[0, 0, 0], agnn.runs.weights["params"]["step_1"]["beta"]])
    node = int(small.graph.degrees.argmax())
    around, product = analysis.neighbourhood(agnn, node), (matrices[:, 1].mean(0) @ matrices[:, 0].mean(0))[node]
    assert set(around.nodes) == set(np.flatnonzero(product))
    np.testing.assert_allclose(around.influence, product[around.nodes], atol=1e-6)
    assert (around.nodes[0], (around.hops == 1).sum()) == (node, small.graph.degrees[node])


def test_a_model_without_attention_says_so(fitted):
    with pytest.raises(InputError, match="no attention"):
        analysis.edge_relevance(fitted("gcn"))


def test_the_report_is_self_contained_and_names_stay_text(fitted, agnn, small, tmp_path):
    mlp = dataclasses.replace(fitted("mlp"), runs=fitted("mlp").runs[:3])
    nasty = dataclasses.replace(small, name="<script>alert(1)</script>", class_names=("<b>", r"$\nosuch{$", "_=1+1"))
    results = [dataclasses.replace(result, data=nasty) for result in (mlp, agnn)]
    jaxcite.write_report(results, tmp_path / "r.html", figures=tmp_path / "figures", figure_format="pdf")
    tags, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := (tmp_path / "r.html").read_text(encoding="utf-8"))
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert "&lt;script&gt;alert(1)" in page
    assert f"{100 * agnn.test_accuracy.mean:.2f}" in page
    images = [attributes["src"] for tag, attributes in tags if tag == "img"]
    assert all(source.startswith("data:image/png;base64,iVBOR") for source in images)
    assert len(images) == 5 + 2 + 5  # Across models; a confusion matrix each; AGNN's attention.
    assert [file.read_bytes()[:4] for file in (tmp_path / "figures").iterdir()] == [b"%PDF"] * len(images)
