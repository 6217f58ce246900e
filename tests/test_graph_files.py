"""Graph files, and folders as other tools lay them out: one small graph in each form."""

import gzip
import json
import shlex

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import jaxcite
from jaxcite import InputError
from tests.conftest import BENCHMARK_FILES

EDGES = [(0, 1), (1, 2), (3, 4), (4, 5), (2, 3)]
LABELS = [0, 0, 0, 1, 1, 1]
FEATURES = [[1, 0], [2, 0], [1, 1], [0, 3], [0, 1], [4, 2]]
CASES = BENCHMARK_FILES.parents[1] / "cases" / "files"


def rows(values, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in values)


NODES = "id,label\n" + rows(enumerate(LABELS))
WIDE = rows([n, *row] for n, row in enumerate(FEATURES))
LONG = [(n, "ab"[k], value) for n, row in enumerate(FEATURES) for k, value in enumerate(row) if value]
FOLDERS = {
    "ogb": {
        "raw/edge.csv.gz": rows(EDGES),
        "raw/node-feat.csv.gz": rows(FEATURES),
        "raw/node-label.csv.gz": rows(zip(LABELS)),
        **{f"split/time/{part}.csv.gz": f"{n}\n{n + 3}\n" for n, part in enumerate(["train", "valid", "test"])},
    },
    "pubmed": {
        "X.NODE.paper.tab": "NODE\tpaper\ncat=0,1:label\tnumeric:a:0.0\n"
        + "".join(
            f"{n}\tlabel={LABELS[n]}\t" + "".join(f"{k}={v}\t" for m, k, v in LONG if m == n) + "summary=a,b\n"
            for n in range(6)
        ),
        "X.DIRECTED.cites.tab": "DIRECTED\tcites\nNO_FEATURES\n"
        + "".join(f"9\tpaper:{a}\t|\tpaper:{b}\n" for a, b in EDGES),
    },
    "wide features": {"nodes.csv": NODES, "edges.csv": rows(EDGES[::-1]), "features.csv": "id,a,b\n" + WIDE},
    "long features": {
        "x_target.csv": NODES.replace("label", "target"),
        "x_edges.csv": "from,to\n" + rows(EDGES),
        "x_features.csv": "node_id,feature_id,value\n" + rows(LONG),
    },
    "other names": {
        "Papers 2024.tsv": "id\ta\tb\tclass\n" + rows(([n, *FEATURES[n], LABELS[n]] for n in range(6)), "\t"),
        "citations.txt": "# Directed graph\n# FromNodeId\tToNodeId\n" + rows(EDGES, "\t"),
        "README.txt": "About these files",
    },
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return folder


def assert_is_the_graph(data, features=FEATURES):
    ends = zip(data.graph.senders.tolist(), data.graph.receivers.tolist(), strict=True)
    assert {(one, other) for one, other in ends if one < other} == set(EDGES)
    assert data.labels.tolist() == LABELS
    assert sp.csr_array(data.features).toarray().tolist() == features


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_folder_as_its_tool_lays_it_out(tmp_path, kind):
    data = jaxcite.load_dataset(write(tmp_path, FOLDERS[kind]))
    assert_is_the_graph(data)
    if kind == "ogb":
        assert data.split.test.tolist() == [2, 5]


@pytest.mark.parametrize("kind", ["graphml", "gexf", "gml"])
def test_a_file_that_networkx_writes(tmp_path, kind):
    graph = nx.DiGraph()
    graph.add_nodes_from((n, {"a": a, "b": b, "category": f"c{LABELS[n]}"}) for n, (a, b) in enumerate(FEATURES))
    graph.add_edges_from(EDGES)
    getattr(nx, f"write_{kind}")(graph, path := tmp_path / f"graph.{kind}")
    assert_is_the_graph(jaxcite.load_dataset(path))
    path.write_text(path.read_text()[:150])
    with pytest.raises(InputError, match=f"as a .{kind} file"):
        jaxcite.load_dataset(path)


def test_pajek_takes_its_classes_from_the_partition_and_no_features_from_the_drawing(tmp_path):
    network = "*Vertices 6\n" + "".join(f'{n + 1} "paper {n}" 0.{n} 0.5 box\n' for n in range(6))
    network += "*Arcs\n" + rows(np.add(EDGES, 1), " ")
    write(tmp_path, {"g.net": network, "g.clu": "*Vertices 6\n" + rows(zip(LABELS))})
    assert_is_the_graph(jaxcite.load_dataset(tmp_path / "g.net"), np.eye(6).tolist())


def test_a_snap_list_alone_with_labels_from_another_file(tmp_path):
    write(tmp_path, {"cit.txt.gz": "# Nodes: 6 Edges: 5\n" + rows(EDGES, "\t"), "k.txt": rows(enumerate(LABELS), " ")})
    data = jaxcite.load_dataset(tmp_path / "cit.txt.gz", labels="k.txt")
    assert (dict(zip(map(int, data.ids), data.labels, strict=True)), data.graph.num_edges) == (
        dict(enumerate(LABELS)),
        5,
    )


def test_files_whose_names_say_nothing_are_listed_and_then_named_by_flag(tmp_path):
    write(tmp_path, {"a.csv": NODES, "b.csv": "from,to\n" + rows(EDGES), "c.csv": "id,a,b\n" + WIDE})
    with pytest.raises(InputError, match=r"'a.csv', 'b.csv', 'c.csv'.*--nodes-file"):
        jaxcite.load_dataset(tmp_path)
    assert_is_the_graph(jaxcite.load_dataset(tmp_path, nodes_file="a.csv", edges_file="b.csv", features_file="c.csv"))


def test_an_npz_list_of_edges_and_its_mark_for_no_label(tmp_path):
    np.savez(path := tmp_path / "g.npz", edge_index=np.transpose(EDGES), x=FEATURES, y=LABELS)
    assert_is_the_graph(jaxcite.load_dataset(path))
    np.savez(path, edge_index=np.transpose(EDGES), x=FEATURES, y=[-100, *LABELS[1:]])
    with pytest.raises(InputError, match="--unlabelled=-100"):
        jaxcite.load_dataset(path)
    assert jaxcite.load_dataset(path, unlabelled="-100").labels.tolist() == [-1, *LABELS[1:]]


def test_arrays_with_fewer_labels_than_rows_say_so():
    with pytest.raises(InputError, match=r"5 labels.* 6 rows"):
        jaxcite.from_arrays(EDGES, FEATURES, LABELS[:5])


def test_files_that_people_brought(call, monkeypatch):
    if not CASES.is_dir():
        pytest.skip("needs cases/files, two folders above JAXCITE_DATA")
    mended = {"minus-100-labels": " --unlabelled=-100", "multi-valued-labels": " --first-label"}
    for case in sorted(CASES.iterdir()):
        expected = json.loads((case / "expected.json").read_text())
        monkeypatch.chdir(case)
        line = shlex.join(["info", expected["data"], *expected["flags"], "--json"]) + mended.get(case.name, "")
        found = json.loads(call(line).out)
        counts = expected.keys() & {"nodes", "edges", "classes", "unlabelled", "features"}
        assert {key: found[key] for key in counts} == {key: expected[key] for key in counts}, case.name


@pytest.mark.parametrize(
    "ties",
    [
        "*Arcslist\n1 2\n3 2 4\n5 4 6\n",
        "*Arcs :1\n1 2\n2 3 1 c Red\n% more\n*Arcs :2\n4 5\n*Edges\n5 6\n3 4\n",
        "*Matrix\n" + rows(np.eye(6, k=1, dtype=int), " "),
    ],
)
def test_pajeks_other_sections_invent_no_node_and_lose_no_edge(tmp_path, ties):
    text = '*Network n\n*Vertices 6\n1 "same"\n2 "same"\n' + ties + "*Partition p\n*Vertices 6\n" + rows(zip(LABELS))
    assert_is_the_graph(jaxcite.load_dataset(write(tmp_path, {"g.paj": text})), np.eye(6).tolist())


def test_a_drawings_captions_and_places_are_neither_labels_nor_features():
    nodes = {"Id": range(12), "Label": [None] * 12, "x": np.arange(12) / 7, "y": [0, 1, 2] * 4, "year": range(5, 17)}
    data = jaxcite.from_frames(nodes | {"modularity_class": [0, 0, 1, 1] * 3})
    assert (data.origin.columns.label_column, data.origin.encoding.numeric) == ("modularity_class", ["year"])
    assert not jaxcite.from_frames(nodes | {"group": [0, 0, 1, 1] * 3}).class_names, "labelling has not begun"
