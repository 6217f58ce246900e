"""Users' tables: as people save them, and with the mistakes that people make."""

import gzip
import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import jaxcite
from jaxcite import InputError
from jaxcite.data.tables import formats
from tests.conftest import BENCHMARK_FILES

NODES = """id,label,title,year,score
007,Théorie,Graphs and trees,1999,0.5
7,b,"Trees, forests",2001,1.25
NA,,Neural graphs,2003,-2.5
1501.10000,b,Neural forests,2005,3
1501.1,Théorie,Trees,2007,4
10.1000/x(1),b,Forests,2009,5
1234567890123456789,Théorie,Graphs,2011,6
"""
EDGES = "source,target\n007,7\n7,007\nNA,1501.10000\n1501.1,10.1000/x(1)\n1234567890123456789,NA\n7,7\n007,7\n"
IDS = ["007", "7", "NA", "1501.10000", "1501.1", "10.1000/x(1)", "1234567890123456789"]


@pytest.fixture
def load(tmp_path_factory):
    def write_and_load(nodes=NODES, edges=EDGES, suffix=".csv", **options):
        folder = tmp_path_factory.mktemp("graph")
        for name, content in (("Nodes", nodes), ("edges", edges)):
            (folder / (name + suffix)).write_bytes(content if isinstance(content, bytes) else content.encode())
        return jaxcite.load_dataset(folder, **options)

    return write_and_load


def frame(text):
    return pl.read_csv(text.encode(), infer_schema=False)


def semicolons(text):
    table = frame(text)
    if "score" in table:
        table = table.with_columns(pl.col("score").str.replace(".", ",", literal=True))
    return table.write_csv(separator=";")


def parquet(text):
    table = frame(text)
    (table.cast({"year": int, "score": float}) if "year" in table else table).write_parquet(file := io.BytesIO())
    return file.getvalue()


def workbook(text):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet, table = book.add_worksheet(), frame(text)
        sheet.write(0, 0, "My papers")
        for index, row in enumerate([table.columns, *table.rows()]):
            sheet.write_row(index + 2, 0, [*row[:3], *(map(float, row[3:]) if index else row[3:])])
    return file.getvalue()


def header(change):
    return lambda text: change(text.split("\n")[0]) + text[text.index("\n") :]


def test_ids_and_labels_are_text_and_cleaning_is_accounted_for(load):
    data = load()
    assert (data.ids, data.class_names) == (IDS, ("Théorie", "b"))
    assert data.labels.tolist() == [0, 1, -1, 1, 0, 1, 0]
    assert str(data.origin.cleaning) == "7 citations, 1 self-citations, 1 repeats, 1 mutual, 4 edges"
    assert data.origin.encoding.numeric == ["year", "score"]
    assert data.origin.encoding.vocabulary == ["forests", "graphs", "neural", "trees"]
    np.testing.assert_allclose(data.features[4], [2007, 4, 0, 0, 0, 1])


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        (".csv", semicolons),
        (".csv", lambda text: "\ufeff" + text.replace("\n", "\r\n")),
        (".csv", lambda text: text.replace("\n", "\r")),
        (".csv", lambda text: "\n" + text.replace("\n", "\n\n,\n")),
        (".csv", lambda text: "Papers, as of May\n\n" + text),
        (".csv", lambda text: "Papers,\n,\n" + text),
        (
            ".csv",
            lambda text: (
                text.replace(",b,", " , b ,").replace("7,", " 7 ,").replace("200 7", "2007").replace("00 7", "007")
            ),
        ),
        (
            ".csv",
            header(lambda line: line.replace("id", "Paper ID").replace("label", "CLASS").replace("source", "From")),
        ),
        (".csv", lambda text: text.removeprefix("source,target\n")),
        (".csv", lambda text: text.replace("source,target", "a,b")),
        (".txt", lambda text: text.removeprefix("source,target\n").replace(",", "   ") if text == EDGES else text),
        (".csv", lambda text: "# Saved in May\n#\n" + text),
        (".csv", lambda text: text + text.split("\n")[0]),
        (".csv", lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1)),
        (
            ".csv",
            header(
                lambda line: line.replace("id", "paperId").replace("source", "sourceId").replace("target", "targetId")
            ),
        ),
        (".TSV", lambda text: frame(text).write_csv(separator="\t")),
        (".csv.gz", lambda text: gzip.compress(text.encode())),
        (".parquet", parquet),
        (".xlsx", workbook),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(load, suffix, save):
    data, clean = load(save(NODES), save(EDGES), suffix), load()
    assert (data.fingerprint, data.origin.cleaning) == (clean.fingerprint, clean.origin.cleaning)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (NODES.encode("utf-16"), "not UTF-8"),
        (NODES.encode("cp1252"), "line 2.*not UTF-8"),
        (NODES.replace("1.25", "inf"), "line 3: column 'score' holds 'inf'"),
        (NODES.replace("2005", "spring"), "line 5: column 'year' holds 'spring'"),
        (NODES.replace("1.25", '"1,250"'), "line 3: the comma in '1,250'"),
        (NODES.replace("1501.1,", "007,"), "line 6: the id '007' is repeated from line 2"),
        (NODES.replace("NA,,", ",,"), "line 4: the id is blank"),
        (NODES.replace("Théorie", "b"), "column 'label' has only the class 'b'"),
        (NODES.replace("7,b", "7,B"), "differs from 'B' in letter case"),
        (NODES.replace("007,Théorie", "007,The\u0301orie"), "line 6.*form only"),
        (NODES.replace("NA,,", "NA,?,"), "line 4.*--unlabelled"),
        (NODES.replace('"Trees, forests"', "Trees, forests"), "line 3: 6 cells"),
        (NODES.replace('forests"', "forests"), "quote"),
        ("id,label\n", "no nodes"),
        (NODES.replace("NA,,Neural graphs,2003", "NA,,2003"), "line 4: 4 cells"),
        ("id;label;cites\na;x;900\nb;y;1.101\n", "line 3: the point in '1.101'"),
        ("id,label,share\na,x,12%\nb,y,15%\n", "line 2: column 'share' holds '12%'"),
        (NODES.replace("7,b", "7,b; Théorie"), "line 3: column 'label' holds several labels.*--first-label"),
        (
            "id,label,e\n" + "".join(f"{n},{n % 2},0.5 1 -2\n" for n in range(20)) + "x,1,0.5 1",
            "line 22: column 'e' has 2",
        ),
    ],
)
def test_a_mistake_in_the_nodes_is_named_with_its_place(load, nodes, message):
    with pytest.raises(InputError, match=message):
        load(nodes, "source,target\n")


def test_a_refusal_names_every_fault_with_its_line_and_quotes_little(load):
    nodes = NODES.replace("1501.1,", "007,").replace("7,b", "7,B").replace("2005", "x" * 5000)
    with pytest.raises(InputError) as refusal:
        load(nodes)
    for part in ("line 6: the id '007'", "--id-column", "letter case", "line 5: column 'year'"):
        assert part in str(refusal.value)
    assert len(str(refusal.value)) < 1000


@pytest.mark.parametrize(
    "nodes",
    [NODES.replace("label", "field"), "id,label,kind\n" + "".join(f"{n},Paper {n},{n % 2}\n" for n in range(30))],
)
def test_without_labels_a_graph_is_described_but_not_trained(load, nodes):
    data = load(nodes, "source,target\n")
    assert data.summary()["unlabelled"] == data.num_nodes
    with pytest.raises(InputError, match=r"--labels.*--label-column"):
        jaxcite.fit("gcn", data)


def test_a_repeated_name_keeps_both_columns_and_a_bare_quote_is_text(load):
    data = load(NODES.replace("score", "YEAR").replace("Graphs and trees", 'Graphs and 12" trees'))
    assert data.origin.encoding.numeric == ["year", "YEAR (2)"]
    assert data.origin.encoding.vocabulary == ["12", *load().origin.encoding.vocabulary]


def test_an_index_never_wins_over_an_id_and_a_copy_of_the_id_is_no_feature(load):
    data = load(frame(NODES).with_columns(accession=pl.col("id")).with_row_index("index").write_csv())
    assert data.fingerprint == load().fingerprint
    assert "accession" in data.summary().as_text().partition("a copy of the id")[2].splitlines()[0]


@pytest.mark.parametrize("cell", ['"[{}, -2.5]"', "{} -2.5", "{};-2.5", '"({},-2.5)"'])
def test_a_vector_in_a_cell_keeps_its_signs(load, cell):
    nodes = "id,label,e\n" + "".join(f"{n},{n % 2},{cell.format(n / 2 - 1)}\n" for n in range(6))
    np.testing.assert_array_equal(load(nodes, "from,to\n0,1\n").features, [[n / 2 - 1, -2.5] for n in range(6)])


def test_mask_columns_are_the_split_and_no_features(load):
    masks = {
        f"{part}_mask": pl.Series(np.isin(range(7), rows))
        for part, rows in (("train", [0, 1]), ("val", [3, 4]), ("test", [5, 6]))
    }
    data = load(frame(NODES).with_columns(**masks).write_csv())
    assert [part.tolist() for part in data.split.parts.values()] == [[0, 1], [3, 4], [5, 6]]
    assert data.num_features == load().num_features


@pytest.mark.parametrize("suffix", [".csv.gz", ".parquet", ".xlsx"])
def test_a_damaged_file_is_named(load, suffix):
    with pytest.raises(InputError, match=f"Nodes{suffix} is damaged"):
        load(b"not what it says", suffix=suffix)


def test_a_file_past_the_limit_is_refused_even_when_packed(load, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 1024)
    for nodes, suffix in ((NODES * 9, ".csv"), (gzip.compress(NODES.encode() * 9), ".csv.gz")):
        with pytest.raises(InputError, match="over the limit"):
            load(nodes, suffix=suffix)


def test_flags_name_other_columns(load):
    options = {"label_column": "FIELD", "ignore_columns": "title, score", "text_columns": ["year"], "unlabelled": "?"}
    edges = "w,a,b\n1,007,NA\n"
    data = load(
        NODES.replace("label", "field").replace("NA,,", "NA,?,"), edges, source_column="a", target_column="b", **options
    )
    assert (data.labels[2], data.graph.num_edges, data.origin.encoding.text) == (-1, 1, ["year"])
    with pytest.raises(InputError, match="--source-column"):
        load(edges=edges)


def test_edges_with_unknown_ends_are_counted_and_nearly_all_is_an_error(load):
    data = load(edges=EDGES + "007,ghost\n")
    assert data.origin.cleaning.unknown_ends == 1
    assert "1 of 8 edges" in data.origin.notes[0]
    assert "line 9: 'ghost'" in data.origin.notes[0]
    for edges, cause in {
        "7.0,1501.100": "turned into numbers",
        "na,10.1000/X(1)": "letter case",
        "0,1": "row numbers",
    }.items():
        with pytest.raises(InputError, match=cause):
            load(edges=f"source,target\n{edges}\n")


def test_columns_that_would_give_the_labels_away_are_left_out(load):
    table = frame(NODES).with_columns(kind=pl.col("label") + "!", label_index=(pl.col("label") == "b").cast(int))
    data = load(table.with_row_index("Unnamed: 0").write_csv())
    assert data.fingerprint == load().fingerprint
    assert len(data.origin.notes) == 3


def test_dummies_and_finer_classes_are_left_out_but_a_good_measurement_is_only_pointed_out():
    kind = np.arange(30) % 3
    label = [f"c{k}" if n < 24 else None for n, k in enumerate(kind)]
    nodes = {"id": range(30), "label": label, "x": kind == 0, "labelId": kind, "sub": [f"s{n % 6}" for n in range(30)]}
    nodes["is_c1"] = [each == "c1" for each in label]
    data = jaxcite.from_frames(nodes, {"source": [0], "target": [1]})
    assert (data.origin.encoding.numeric, data.origin.columns.ignore_columns) == (["x"], ["labelId", "sub", "is_c1"])
    assert "'x' matches the labels exactly" in data.origin.notes[0]


def test_categories_are_features_of_their_own_and_lists_can_be_ignored():
    nodes = {"id": range(10), "label": [0, 1] * 5, "country": ["US"] * 5 + ["NO"] * 5}
    nodes |= {"authors": [["a", "b"]] * 10, "vector": np.eye(10)}
    data = jaxcite.from_frames(nodes, {"source": [0], "target": [1]}, ignore_columns="authors,vector")
    assert (data.origin.encoding.categories, data.num_features) == ({"country": ["no", "us"]}, 2)


def test_a_third_column_of_edges_is_a_weight_only_if_it_holds_no_ids(load):
    assert load(edges="007,7,0.5\n7,NA,2\n").graph.num_edges == 2
    assert load(edges=",0,1\n0,007,7\n1,7,NA\n").graph.num_edges == 2
    with pytest.raises(InputError, match="--source-column"):
        load(edges="007,7,NA\n7,NA,007\n")


def test_a_sheets_small_numbers_keep_their_digits(load):
    data = load(workbook(NODES.replace("0.5\n", "1.234e-10\n")), workbook(EDGES), ".xlsx")
    assert data.features[0, 1] == pytest.approx(1.234e-10, rel=1e-6, abs=0)


def test_a_split_column_is_used_and_a_missing_part_is_held_out(load):
    parts = ["Train", "train", "test", "TRAIN", "train", None, "Test"]
    data = load(frame(NODES).with_columns(split=pl.Series(parts)).write_csv())
    assert (data.split.test.tolist(), sorted([*data.split.train, *data.split.val])) == ([6], [0, 1, 3, 4])
    with pytest.raises(InputError, match="line 2: the split is 'trian'"):
        load(frame(NODES).with_columns(split=pl.Series(["trian", *parts[1:]])).write_csv())


def test_a_made_split_is_stratified_and_copes_with_small_classes():
    def sizes(labels):
        data = jaxcite.from_arrays([], None, labels)
        return [np.bincount(data.labels[part], minlength=3).tolist() for part in data.splits[0].parts.values()]

    assert sizes(list("aaaaabbbc") + [None] * 21) == [[3, 1, 1], [1, 1, 0], [1, 1, 0]]
    assert sizes(["a"] * 100 + ["b"] * 50 + ["c"] * 2) == [[60, 30, 1], [20, 10, 1], [20, 10, 0]]
    assert sum(sizes(np.arange(30_000) % 3)[2]) == 3000
    with pytest.raises(InputError, match="at least 3 nodes of one class"):
        sizes(list("aabc"))


def test_info_doubts_a_graph_without_homophily():
    assert "unlikely to help" in jaxcite.synthetic(homophily=0).summary()["notes"][0]
    assert jaxcite.synthetic().summary()["notes"] == []


@pytest.mark.parametrize("path", ["linqs", "gnn-benchmark/cora.npz"])
def test_raw_cora(path):
    if not (BENCHMARK_FILES.parent / path).exists():
        pytest.skip(f"needs {path} beside the folder of JAXCITE_DATA")
    data = jaxcite.load_dataset(BENCHMARK_FILES.parent / path)
    assert str(data.origin.cleaning) == "5,429 citations, 151 mutual, 5,278 edges"
    assert (data.features.nnz, data.summary()["class_sizes"]["Neural_Networks"]) == (49_216, 818)
    assert data.class_names[data.labels[data.ids.index("35")]] == "Genetic_Algorithms"


@pytest.mark.parametrize(
    ("edges", "doubtful"),
    [("0,1\n2,3\n", True), ("0,1\n2,3\n1,0\n", False), ("source,target\n0,1\n", False), ("2,3\n0,1\n", False)],
)
def test_a_first_edge_that_may_be_the_header_from_pandas_is_pointed_out(load, edges, doubtful):
    data = load("id,label,x\n" + "".join(f"{node},{'ab'[node % 2]},{node / 2}\n" for node in range(8)), edges)
    assert any("pandas" in note for note in data.origin.notes) == doubtful
