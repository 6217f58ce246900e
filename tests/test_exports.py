"""Bibliographic exports: the same twelve papers as each exporter writes them."""

import csv
import json

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

import jaxcite
from jaxcite import InputError

PAPERS = range(12)
FIELDS = ("Soil", "Stars")
WORDS = (("clay", "loam", "worms"), ("comet", "nebula", "pulsar"))
VOCABULARY = sorted([*WORDS[0], *WORDS[1], "measure", "revisited", "survey", *(f"n{n}" for n in PAPERS)])
CITATIONS = {(n, n - 2) for n in PAPERS if n >= 2} | {(11, 0)}


def title(n):
    return f"Survey n{n} of {WORDS[n % 2][n % 3]}, revisited"


def abstract(n):
    return f"We measure {WORDS[n % 2][(n + 1) % 3]}"


def doi(n):
    return f"10.5555/Abc.{n}"


def cited(n):
    """Papers 100 and 101 are outside the export and shared. Each paper also cites one that no other does."""
    return [*sorted(target for source, target in CITATIONS if source == n), 100 + n % 2, 200 + n]


def work(n):
    return {
        "id": f"https://openalex.org/W{n}",
        "doi": f"https://doi.org/{doi(n)}",
        "title": title(n),
        "publication_year": 2000 + n,
        "authorships": [{"author": {"display_name": "Ada Writer"}}],
        "primary_topic": {"field": {"display_name": FIELDS[n % 2]}},
        "abstract_inverted_index": {word: [place] for place, word in enumerate(abstract(n).split())},
        "referenced_works": [f"https://openalex.org/W{each}" for each in cited(n)],
    }


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def openalex_csv(papers):
    rows = [
        {key: work(n)[key] for key in ("id", "doi", "title", "publication_year")}
        | {"abstract": abstract(n), "referenced_works": "|".join(work(n)["referenced_works"]), "biblio.volume": n}
        for n in papers
    ]
    return pl.DataFrame(rows).write_csv()


def semantic_scholar(papers):
    records = [
        {"paperId": f"s{n}", "externalIds": {"DOI": doi(n)}, "title": title(n), "abstract": abstract(n)}
        | {"year": 2000 + n, "url": "https://example.org", "references": [{"paperId": f"s{m}"} for m in cited(n)]}
        for n in papers
    ]
    return json.dumps({"total": 12, "data": [*records, None]}, indent=1)


def scopus(papers):
    """Its references have no DOI, and a semicolon parts their authors too."""
    rows = [
        {"Authors": "Writer A.; Reader B.", "Title": title(n), "Year": 2000 + n, "Page start": 7 * n, "DOI": doi(n)}
        | {"Abstract": abstract(n), "ISSN": "12345678", "EID": f"2-s2.0-{n}"}
        | {"References": "; ".join(f"Writer A.; Reader B., {title(m).upper()}, J. Things, 4, (1999)" for m in cited(n))}
        for n in papers
    ]
    return "\ufeff" + pl.DataFrame(rows).write_csv(quote_style="always")


def tags(n):
    references = [f"Writer A, 1999, J THINGS, V4, DOI {doi(m).lower()}" for m in cited(n)]
    fields = {"PT": "J", "AU": "Writer, A", "TI": title(n), "AB": abstract(n), "CR": references}
    return fields | {"PY": str(2000 + n), "BP": str(7 * n), "DI": doi(n), "UT": f"WOS:{n:015}"}


def web_of_science_tabs(papers):
    rows = [(tags(n) | {"CR": "; ".join(tags(n)["CR"]), "AU": 'Writer, "A'}).values() for n in papers]
    return "\ufeff" + "\t".join(tags(0)) + "\r\n" + "".join("\t".join(row) + "\t\r\n" for row in rows)


def web_of_science_plain(papers):
    def record(n):
        fields = tags(n) | {"CR": "\n   ".join(tags(n)["CR"]), "TI": title(n).replace(" of ", " of\n   ")}
        return "".join(f"{tag} {value}\n" for tag, value in fields.items()) + "ER\n\n"

    return "\ufeffFN Clarivate Analytics Web of Science\nVR 1.0\n" + "".join(map(record, papers)) + "EF"


def lens(papers):
    rows = [
        {"Lens ID": f"000-{n:03}-X", "Title": title(n), "Publication Year": 2000 + n, "Author/s": "A Writer"}
        | {"Abstract": abstract(n), "DOI": doi(n), "References": "; ".join(f"000-{m:03}-X" for m in cited(n))}
        for n in papers
    ]
    return pl.DataFrame(rows).write_csv()


EXPORTS = {
    "works.jsonl": lambda papers: lines(map(work, papers)),
    "page.json": lambda papers: json.dumps({"meta": {}, "results": list(map(work, papers))}, indent=2),
    "works.csv": openalex_csv,
    "s2.json": semantic_scholar,
    "scopus.csv": scopus,
    "savedrecs.tsv": web_of_science_tabs,
    "savedrecs.txt": web_of_science_plain,
    "lens-export.csv": lens,
}
LABELS = "DOI,Label\n" + "".join(f"https://doi.org/{doi(n).upper()},{FIELDS[n % 2]}\n" for n in [*range(10), 99])


@pytest.fixture
def save(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def citations(data):
    ends = zip(data.graph.senders.tolist(), data.graph.receivers.tolist(), strict=True)
    return {(one, other) for one, other in ends if one < other}


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("in_parts", [False, True])
def test_every_export_gives_the_same_graph_text_and_labels(save, name, in_parts):
    if in_parts:
        save(f"parts/1-{name}", EXPORTS[name](range(8)))
        path = save(f"parts/2-{name}", EXPORTS[name](range(5, 12))).parent
    else:
        path = save(name, EXPORTS[name](PAPERS))
    data = jaxcite.load_dataset(path, labels=save("mine.csv", LABELS))
    summary, encoding = data.summary(), data.origin.encoding
    assert citations(data) == {(target, source) for source, target in CITATIONS}
    assert summary["references"] == {"listed": 35, "matched": 11}
    assert (data.labels.tolist(), summary["unmatched_labels"]) == ([0, 1] * 5 + [-1, -1], 1)
    assert encoding.vocabulary[:-2] == VOCABULARY
    features = sp.csr_array(data.features).toarray()
    assert features[:, 0].tolist() == [2000 + n for n in PAPERS]
    assert {tuple(np.flatnonzero(column)) for column in features[:, -2:].T} == {tuple(PAPERS[::2]), tuple(PAPERS[1::2])}
    assert data.num_features == 1 + len(VOCABULARY) + 2


def test_info_needs_no_labels_and_shows_every_decision(call, save):
    save("scopus.csv", scopus(PAPERS))
    shown = call("info scopus.csv").out
    for line in ("11 of 35 (31.4%)", "id: 'EID'", "references: 'References'", "'Authors', 'Page start'"):
        assert line in shown
    with pytest.raises(InputError, match="--labels"):
        jaxcite.fit("gcn", "scopus.csv")


def test_a_label_may_be_a_field_within_the_records_and_references_may_be_absent(save):
    records = [{key: value for key, value in work(n).items() if key != "referenced_works"} for n in PAPERS]
    data = jaxcite.load_dataset(save("works.jsonl", lines(records)), label_column="primary_topic.field.display_name")
    assert (data.class_names, data.graph.num_edges, data.num_features) == (FIELDS, 0, 1 + len(VOCABULARY))


@pytest.mark.parametrize("cell", ["{}; {}", "{}|{}", "['{}', '{}']", "{}, {}"])
def test_several_labels_in_a_cell_are_never_a_class(cell):
    nodes = {"id": range(6), "label": [*FIELDS, *FIELDS, cell.format(*FIELDS), cell.format(*FIELDS[::-1])]}
    with pytest.raises(InputError, match="--first-label"):
        jaxcite.from_frames(nodes)
    assert jaxcite.from_frames(nodes, first_label=True).labels.tolist() == [0, 1] * 3


def test_a_comma_within_a_name_does_not_part_it():
    names = ("Physics", "Physics, Applied")
    assert jaxcite.from_frames({"id": range(4), "label": names * 2}).class_names == names


@pytest.mark.parametrize("separator", ["; ", ";", ",", "|", " "])
def test_any_table_may_name_its_references(separator):
    nodes = {"id": [f"p{n}" for n in PAPERS], "knows": [separator.join(f"p{m}" for m in cited(n)) for n in PAPERS]}
    data = jaxcite.from_frames(nodes, references_column="knows")
    assert citations(data) == {(target, source) for source, target in CITATIONS}


def test_a_title_matches_only_as_a_whole_and_never_against_the_doi():
    nodes = {"id": list("abcde"), "title": ["Deep soil layers", *"wxyz"], "doi": [doi(0), None, None, None, None]}
    nodes["references"] = [
        None,
        "Writer A., Deep soil-layers, (1999)",
        "Writer A., Deep soil layers of Mars, (1999)",
        f"Writer A., Deep soil layers, (1999) {doi(77)}",
        None,
    ]
    assert citations(jaxcite.from_frames(nodes)) == {(0, 1)}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("works.jsonl", lines(map(work, PAPERS))[:-40], "line 12: this is not JSON, or is cut short"),
        ("works.json", "[1, 2]", "expected records"),
        ("works.json", "[]", "no records"),
        ("savedrecs.txt", web_of_science_plain(PAPERS)[:-30], "cut short"),
    ],
    ids=["cut", "numbers", "empty", "no end"],
)
def test_a_damaged_export_is_named(save, name, text, message):
    with pytest.raises(InputError, match=message):
        jaxcite.load_dataset(save(name, text))


def test_labels_that_match_nothing_or_contradict_each_other_are_refused(save):
    path = save("works.jsonl", lines(map(work, PAPERS)))
    for labels, message in {
        "id,label\nx,a\ny,b\n": "None of the ids",
        "id,label\nW1,a\nW2,b\nw1,b\n": "line 4.*line 2",
    }.items():
        with pytest.raises(InputError, match=message):
            jaxcite.load_dataset(path, labels=save("mine.csv", labels))


def test_a_run_predicts_a_grown_export_and_its_text_stays_text(call, save, tmp_path):
    save("first.jsonl", lines(map(work, range(10))))
    save("grown.jsonl", lines([*map(work, range(11)), work(11) | {"id": "=1+1"}]))
    save("mine.csv", LABELS.replace("Soil", "=<b>Soil"))
    call("run gcn first.jsonl --labels mine.csv --seeds 2 --epochs 40 --out run")
    call("predict run grown.jsonl --out p.csv")
    call("report run --out page.html")
    with (tmp_path / "p.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["id"], row["predicted"]) for row in csv.DictReader(file)]
    assert rows[-2:] == [("https://openalex.org/W10", "'=<b>Soil"), ("'=1+1", "Stars")]
    assert "<b>Soil" not in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    "reference", ["B. L., Random trees, Deep soil layers, 45, (2001)", "M. G., Deep soil layers: a critique, (2018)"]
)
def test_a_journal_or_a_longer_title_is_not_the_paper_of_that_name(reference):
    nodes = {"id": ["a", "b"], "title": ["Deep soil layers", "Other"], "references": [None, reference]}
    assert citations(jaxcite.from_frames(nodes)) == set()


@pytest.mark.parametrize(
    "labels",
    ["row,id,label\n0,1,a\n1,2,b\n2,9,b\n", "class,node\na,1\nb,2\n", "1,a\n2,b\n", "id,label\n1,\n1,a\n2,b\n"],
)
def test_labels_land_on_their_own_nodes(save, labels):
    data = jaxcite.load_dataset(save("cites.txt", "0 1\n1 2\n2 0\n"), labels=save("mine.csv", labels))
    assert dict(zip(data.ids, data.labels.tolist(), strict=True)) == {"0": -1, "1": 0, "2": 1}


def test_no_file_of_a_folder_is_passed_over_in_silence(save):
    save("all/search_1.csv", scopus(range(6)))
    save("all/review.csv", scopus(range(6, 12)))
    save("all/labels.csv", LABELS.partition("\n")[2])
    data = jaxcite.load_dataset((stray := save("all/citations_by_year.csv", "year,count\n1,2\n")).parent)
    assert (data.num_nodes, len(data.labelled)) == (12, 10)
    assert "Not read: 'citations_by_year.csv'." in data.origin.notes
    stray.write_bytes(scopus(PAPERS).removeprefix("\ufeff").encode("utf-16"))
    with pytest.raises(InputError, match="not UTF-8"):
        jaxcite.load_dataset(stray.parent)


@pytest.mark.parametrize("stored", [json.dumps, lambda index: {"IndexLength": 3, "InvertedIndex": index}])
def test_an_abstract_in_another_form_and_half_a_character_are_read(save, stored):
    records = [work(n) | {"abstract_inverted_index": stored(work(n)["abstract_inverted_index"])} for n in PAPERS]
    records[0]["title"] += "\ud835"
    data = jaxcite.load_dataset(save("pages.json", json.dumps([{"results": records[:5]}, {"results": records[5:]}])))
    assert data.origin.encoding.vocabulary[:-2] == VOCABULARY
