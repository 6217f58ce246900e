"""The docs' examples run, and their tables are those of the result files."""

import re

import pytest

import jaxcite
from experiments.tables import reference
from experiments.tables.write import PAGES, TOP, with_tables

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_tables_are_up_to_date_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert with_tables(text) == text, "run: python -m experiments.tables.write"
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my-graph").mkdir()
    for name, table in re.findall(r"```csv (\S+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        (tmp_path / "my-graph" / name).write_text(table)
    code = (
        "\n".join(examples(page))
        .replace('"cora"', '"synthetic:nodes=600"')
        .replace('"citeseer"', '"synthetic:nodes=300"')
    )
    code = re.sub(r"trials=\d+", "trials=1, final_seeds=2", code)
    exec(re.sub(r"seeds=\d+", "seeds=2", code), {"__name__": __name__})
    assert "%" in capsys.readouterr().out
    for name in re.findall(r'"(\w+\.tex)"', code):
        assert r"\begin{tabular}" in (tmp_path / name).read_text(encoding="utf-8")


def test_the_reference_is_up_to_date_and_has_every_public_name():
    text = (TOP / "docs/api.md").read_text(encoding="utf-8")
    assert text == reference.page(), "run: python -m experiments.tables.write"
    modules = jaxcite, jaxcite.nn, jaxcite.ops, jaxcite.analysis
    assert [name for module in modules for name in module.__all__ if not re.search(rf"`{name}[`(]", text)] == []
