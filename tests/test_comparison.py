import csv
import dataclasses
import io

import numpy as np
import pytest
from scipy import stats

import jaxcite
from jaxcite import InputError, Scores, Table
from jaxcite.table import Number
from tests.helpers import with_runs


def on_one_split(values):
    return Scores(np.array(values), np.zeros(len(values), int))


def test_paired_differences_match_scipy_with_holms_correction(fitted):
    results = {name: fitted(name) for name in ("mlp", "gcn", "gat")}
    differences = sorted(jaxcite.compare(results.values()).differences, key=lambda each: each.runs_p_value)
    for each in differences:
        test = stats.ttest_rel(*(results[name].test_accuracy.per_seed for name in (each.first, each.second)))
        assert each.paired
        assert each.mean >= 0
        assert (each.runs_p_value, *each.runs_interval) == pytest.approx((test.pvalue, *test.confidence_interval()))
        assert each.interval[0] < each.runs_interval[0]
    p = [each.runs_p_value for each in differences]
    expected = np.minimum([3 * p[0], max(3 * p[0], 2 * p[1]), max(3 * p[0], 2 * p[1], p[2])], 1)
    assert [each.runs_p_holm for each in differences] == pytest.approx(expected)


def test_on_many_splits_the_splits_are_paired(small):
    mlp, gcn = (
        jaxcite.fit(model, small, split="random", splits=4, seeds=seeds, epochs=25)
        for model, seeds in (("mlp", 1), ("gcn", 3))
    )
    comparison = jaxcite.compare([mlp, gcn])
    test = stats.ttest_rel(gcn.test_accuracy.per_seed.reshape(4, 3).mean(1), mlp.test_accuracy.per_seed)
    assert comparison.differences[0].runs_p_value == pytest.approx(test.pvalue)
    assert "std splits" in str(comparison)
    assert "between splits" in str(gcn)


def test_outside_scores_get_welchs_test(fitted):
    theirs = [0.5, 0.52, 0.47, 0.51]
    (difference,) = jaxcite.compare([fitted("gcn")], {"torch": on_one_split(theirs)}).differences
    test = stats.ttest_ind(fitted("gcn").test_accuracy.per_seed, theirs, equal_var=False)
    assert not difference.paired
    assert (difference.runs_p_value, *difference.runs_interval) == pytest.approx(
        (test.pvalue, *test.confidence_interval())
    )


def test_verdicts_are_plain(fitted, small):
    gcn = fitted("gcn")
    assert "cannot be told apart" in str(jaxcite.compare([gcn, gcn]))
    assert "too few different runs" in str(jaxcite.compare({"a": on_one_split([0.9]), "b": on_one_split([0.1])}))
    assert (
        jaxcite.compare([gcn, with_runs(gcn, predictions=0 * gcn.runs.predictions)]).differences[0].verdict == "better"
    )
    # One node more right in every seed is certain across seeds, and means little across nodes.
    perfect = np.tile(small.labels, (6, 1))
    almost = perfect.copy()
    almost[:, small.split.test[0]] += 1
    almost[0, small.split.test[1]] += 1
    (close,) = jaxcite.compare([with_runs(gcn, predictions=each) for each in (perfect, almost)]).differences
    assert close.verdict == "better on these test nodes only"


def test_the_interval_is_the_exact_binomial_one_and_seeds_do_not_shrink_it(fitted, small):
    one, repeated = (dataclasses.replace(fitted("gcn"), runs=fitted("gcn").runs[[0] * count]) for count in (1, 50))
    nodes = len(small.split.test)
    exact = stats.binomtest(round(one.test_accuracy.mean * nodes), nodes).proportion_ci()
    assert one.test_accuracy.interval == pytest.approx(exact)
    assert repeated.test_accuracy.interval == pytest.approx(exact)
    assert f"from {nodes} nodes" in str(one).splitlines()[1]


def test_results_from_other_graphs_or_splits_are_not_paired(fitted, small):
    gcn = fitted("gcn")
    split = jaxcite.Split(small.split.train, small.split.val, np.arange(300, 400))
    other_split = jaxcite.fit("gcn", small, split=split, seeds=6, epochs=50)
    comparison = jaxcite.compare([gcn, other_split])
    assert not comparison.differences[0].paired
    assert "different splits" in str(comparison)
    with pytest.raises(InputError, match="same graph, splits"):
        jaxcite.analysis.gain_by_degree(gcn, other_split)
    other_graph = dataclasses.replace(
        gcn, data=dataclasses.replace(small, graph=jaxcite.Graph.from_edges([0], [1], 400))
    )
    with pytest.raises(InputError, match="different data"):
        jaxcite.compare([gcn, other_graph])


def test_runs_that_happen_to_agree_exactly_prove_nothing():
    (difference,) = jaxcite.compare({"a": on_one_split([0.811] * 2), "b": on_one_split([0.81] * 2)}).differences
    assert difference.p_holm is None


def test_exports_carry_the_data_and_the_caveats(small):
    peeking = jaxcite.fit("mlp", small, split="kfold", folds=2, epochs=5, select_on_reported_fold=True)
    table = jaxcite.compare([peeking]).scores_table()
    for text in (table.to_csv(), table.to_latex(), table.to_markdown()):
        assert "small" in text
        assert "chosen on the reported fold" in text


def test_text_stays_text_in_every_export():
    table = Table(["name", "x"], [["=1+1", Number("-1.50")], ["<b>a|b_c & 5%", Number("–")]])
    assert list(csv.reader(io.StringIO(table.to_csv())))[1:] == [["'=1+1", "-1.50"], ["<b>a|b_c & 5%", ""]]
    assert r"| \<b\>a\|b\_c \& 5% | – |" in table.to_markdown()
    assert r"\textless{}b\textgreater{}a\textbar{}b\_c \& 5\% & -- \\" in table.to_latex()
    assert r"=1+1 & $-$1.50 \\" in table.to_latex()
    assert "&lt;b&gt;a|b_c &amp; 5%" in table.to_html()


@pytest.mark.parametrize(
    "text",
    [
        "seed,test_accuracy\n0,0.815\n1,0.82\n",
        "\ufeffSeed;Test Accuracy\r\n0;0,815\r\n\r\n;\r\n1;0,82\r\n",
        "My runs, in PyTorch\n\nval_acc\ttest_acc\n0.7\t 81.5 \n0.7\t82\n",
        "Accuracy,\n,\nrun,ACC\n0,81.5%\n1,82 %\n",
        'accuracy,\n"0,815",\n"0,82",\n',
        "0.815\n0.82\n",
        "8.15e-01\n8.2e-01\n",
        ",test_acc\n0,0.815\n1,0.82\n",
        "Name,seed,acc,acc_test\nwarm-sun,0,0.99,0.815\ncold-sea,1,0.99,0.82\n",
        "gcn\n0.815\n0.82\n",
        "accuracy\n0,815\n0,82\n",
    ],
)
def test_scores_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "torch.csv").write_bytes(text.encode())
    assert jaxcite.read_scores(tmp_path / "torch.csv")["torch"].per_seed == pytest.approx([0.815, 0.82])


def test_a_file_may_hold_several_models_and_splits(tmp_path):
    (tmp_path / "s.csv").write_text("model,split,seed,accuracy\nb,x,0,.5\nb,x,1,.7\nb,y,0,.8\na,x,0,.9\n")
    scores = jaxcite.read_scores(tmp_path / "s.csv")
    assert list(scores) == ["b", "a"]
    assert scores["b"].units == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"seed,split,accuracy\n0,test,0.8\n0,train,1\n", "line 3: this is a score on 'train'"),
        (b"dataset,test_acc\ncora,0.8\npubmed,0.7\n", "more than one dataset"),
        (b"epoch,test_acc\n1,0.8\n2,0.7\n", "more than one epoch"),
        (b"seed,loss\n0,1\n", "needs a column named test_accuracy"),
        (b"seed,accuracy\n0,0.8\n\n1,nan\n", "line 4.*'nan'"),
        (b"seed,accuracy\n0,0.8\n1,\n", "line 3.*blank"),
        (b"seed,accuracy\n0,0.8\n1,0,81\n", "line 3: 3 cells"),
        (b"seed,accuracy\n0,0.8\n1,0.8\n2,81\n", "line 4: 81 is not an accuracy"),
        (b"seed,accuracy\n0,0.8\n0,0.81\n", "line 3: seed 0 is there twice"),
        (b"seed,accuracy\n0,0.8\nMean,0.8\n", "line 3: Mean is a summary"),
        ("seed,accuracy\n0,0.8\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_of_scores_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "s.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        jaxcite.read_scores(tmp_path / "s.csv")


def test_scores_by_different_metrics_are_never_compared(fitted, small, tmp_path):
    gcn = fitted("gcn")
    (tmp_path / "theirs.csv").write_text("test_accuracy\n0.90\n0.99\n")
    (theirs,) = jaxcite.read_scores(tmp_path / "theirs.csv").values()
    assert theirs.interval[1] == 1
    for other in (theirs, jaxcite.score_predictions(gcn.runs.predictions, small)):
        with pytest.raises(jaxcite.InputError, match="are by accuracy"):
            jaxcite.compare({"ours": gcn, "theirs": other}, metric="macro-f1")
    exported = jaxcite.compare([gcn], metric="macro-f1").to_dict()["models"]["gcn"]
    assert exported["test_score"]["mean"] == gcn.score("macro-f1").mean != gcn.test_score.mean
