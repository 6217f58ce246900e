"""The labels of the nodes, from a column of their own table or of another."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcite.data.columns import Columns
from jaxcite.data.tables import names
from jaxcite.data.tables.faults import Faults
from jaxcite.data.tables.keys import find_papers
from jaxcite.data.tables.table_file import TableFile
from jaxcite.errors import InputError, quoted, some_of

MANY_CLASSES = 10
MAY_MEAN_NO_LABEL = (
    *("na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unlabelled", "unlabeled"),
    *("?", "-", "-1", "-1.0", "-100", "-100.0"),
)
BETWEEN_LABELS = r"\s*[;|]\s*"
MAYBE_BETWEEN = r"\s*,\s*|\s+(?=[\w-]+\.\w)"  # A comma, or a space between codes such as arXiv's.


class Joined(NamedTuple):
    """A table of labels in the order of the nodes, and how many of its rows found no node."""

    table: TableFile
    unmatched: int


def join_labels(labels: TableFile, ids: pl.Series, dois: pl.Series | None, columns: Columns) -> Joined:
    """By the column of `labels` whose ids or DOIs find the most nodes, and then by the others."""
    if not labels.has_header and labels.cells.width >= 2:
        labels = labels.renamed(["id", "label", *labels.cells.columns[2:]])
    named = (labels.find([name]) for name in (columns.id_column or "id", *names.ID))
    keys = list(dict.fromkeys(name for name in named if name is not None)) or labels.cells.columns[:1]
    found = sorted((find_papers(labels.text(key), ids, dois) for key in keys), key=lambda rows: -(rows >= 0).sum())
    nodes = found[0]
    for rows in found[1:]:
        nodes = np.where(nodes >= 0, nodes, rows)
    if (nodes < 0).all():
        raise InputError(
            f"None of the ids or DOIs in {labels.name} is a node's: column {keys[0]!r} begins "
            f"{some_of(labels.text(keys[0])[:2].to_list())}, and the nodes' ids {some_of(ids[:2].to_list())}."
        )
    rest = labels.without([*keys, labels.find(names.ROW_NUMBER)])
    if rest.cells.width == 1:
        rest = rest if rest.find([columns.label_column or ""]) else rest.renamed(["label"])
    row_of_node = np.full(len(ids), -1)
    name = rest.find([columns.label_column] if columns.label_column else names.LABEL)
    is_filled = np.ones(len(nodes), bool) if name is None else rest.cells[name].is_not_null().to_numpy()
    for rows in (np.flatnonzero(nodes >= 0), np.flatnonzero((nodes >= 0) & is_filled)):  # A label wins over a blank.
        row_of_node[nodes[rows[::-1]]] = rows[::-1]
    if name is not None:
        written, first = rest.text(name), row_of_node[np.maximum(nodes, 0)]
        rest.refuse_any(
            pl.Series((nodes >= 0) & is_filled) & written.ne_missing(written.gather(np.maximum(first, 0))),
            lambda row: f"this paper has another label on {rest.place(int(first[row]))}. Keep one of them.",
        )
    return Joined(rest.at_rows(row_of_node), int((nodes < 0).sum()))


def could_be_labels(written: pl.Series) -> bool:
    """Whether a column that was found by its name has neither one value nor nearly all different ones."""
    return 2 <= written.drop_nulls().n_unique() <= max(MANY_CLASSES, 0.8 * written.count())


def one_label_each(table: TableFile, written: pl.Series, columns: Columns) -> pl.Series:
    """The labels, of which a cell may hold several only under `first_label`."""
    cells = written.drop_nulls().unique(maintain_order=True).to_list()
    alone = set(cells)
    parts = {cell: _labels_in(cell, alone) for cell in cells}
    if not columns.first_label:
        table.refuse_any(
            written.is_in([cell for cell, found in parts.items() if len(found) > 1]),
            lambda row: (
                f"column {written.name!r} holds several labels, {quoted(written[row])}. A node has one: "
                "--first-label takes the first."
            ),
        )
    firsts = {cell: found[0] if found else None for cell, found in parts.items() if found != [cell]}
    written = written.replace(firsts) if firsts else written
    return written.replace(columns.unlabelled, None) if columns.unlabelled else written


def class_names(table: TableFile, written: pl.Series, columns: Columns, notes: list[str]) -> tuple[str, ...]:
    def problem(name: str, text: str) -> InputError:
        return table.error(
            (written == name).arg_true()[0], f"the label {quoted(name)} in column {written.name!r} {text}"
        )

    found, seen, faults = written.drop_nulls().unique(maintain_order=True).to_list(), dict[str, str](), Faults()
    if len(found) == 1:
        raise InputError(
            f"{table.name}: column {written.name!r} has only the class {quoted(found[0])}. Two classes are needed; "
            "name another column with --label-column."
        )
    for name in found:
        looks = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".\0").split())
        if seen.setdefault(looks, name) != name:
            faults.add(
                problem(
                    name, f"differs from {quoted(seen[looks])} in letter case, spacing or form only. Write them alike."
                )
            )
        if name.casefold() in MAY_MEAN_NO_LABEL and columns.unlabelled is None:
            doubt = problem(name, f"may mean no label. If so pass --unlabelled={name!r}, and if not --unlabelled=''.")
            if written.has_nulls():
                notes.append(f"{doubt} It was taken as a class, because other labels are blank.")
            else:
                faults.add(doubt)
    faults.refuse_if_any()
    return tuple(sorted(found))


def _labels_in(cell: str, alone: set[str]) -> Sequence[str]:
    """A comma may be part of a name, as in "Physics, Applied", so it parts only what are labels by themselves."""
    if re.fullmatch(r"\[.*\]", cell, re.DOTALL):
        items = re.findall(r"'([^']*)'|\"([^\"]*)\"|([^,\s][^,]*)", cell[1:-1])
        return [label for label in ("".join(item).strip() for item in items) if label]
    if len(parts := [part for part in re.split(BETWEEN_LABELS, cell) if part]) != 1:
        return parts
    pieces = re.split(MAYBE_BETWEEN, parts[0])
    return pieces if len(pieces) > 1 and sum(piece in alone for piece in pieces) >= 2 else parts
