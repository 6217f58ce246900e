"""The table of nodes: ids, labels, split and features."""

import dataclasses
import unicodedata

import numpy as np
import polars as pl
from jaxtyping import Int

from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.features.encoding import Encoding
from jaxcite.data.split import PARTS, UNLABELLED, Split, complete_split
from jaxcite.data.tables.encoder import Encoded, apply_encoding, learn_features
from jaxcite.data.tables.leaks import NEARLY, is_copy, likeness
from jaxcite.data.tables.table_file import TableFile, plain_name
from jaxcite.errors import InputError, some_of

ID_NAMES = ("id", "node_id", "paper_id", "node", "paper", "doi", "pmid", "arxiv_id", "key", "name")
LABEL_NAMES = ("label", "labels", "class", "category", "topic", "subject", "class_label", "target", "y")
SPLIT_NAMES = ("split", "set", "subset", "partition")
ROW_NUMBER_NAMES = ("", "unnamed_0", "index", "index_level_0")
PART_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "dev"), "val"
)
MANY_CLASSES = 10
NO_PART = ("na", "none", "unlabelled", "unlabeled", "predict")
MAY_MEAN_NO_LABEL = (
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
    "unlabelled",
    "unlabeled",
    "?",
    "-",
    "-1",
    "-1.0",
)


class NodeTable:
    """Reads a table of nodes afresh or, given the data that a model was trained on, `like` that one.

    Attributes:
        columns: Those that were given, with the ones that were found filled in.
        notes: What was left out, or decided, on the way.
    """

    def __init__(self, table: TableFile, columns: Columns, like: Dataset | None) -> None:
        if table.cells.is_empty():
            raise InputError(f"{table.name} has no nodes.")
        self.notes: list[str] = []
        before = like.origin.columns if like else Columns()
        ignored = [column for name in columns.ignore_columns or [] for column in table.columns_of(name)]
        ignored += [found for name in before.ignore_columns or [] if (found := table.find([name])) is not None]
        self._table, self._like = (table := table.without(ignored)), like
        # What was a feature in training is one still, whatever its name.
        encoding = (like and like.origin.encoding) or Encoding()
        rest = table.without([table.find([name]) for name in encoding.columns])
        self._label_was_named = columns.label_column is not None
        self.columns = dataclasses.replace(
            columns,
            id_column=rest.column(columns.id_column, before.id_column, *ID_NAMES, *ROW_NUMBER_NAMES),
            label_column=rest.column(columns.label_column, before.label_column, *LABEL_NAMES),
            split_column=rest.column(columns.split_column, before.split_column, *SPLIT_NAMES),
            text_columns=[str(table.column(name)) for name in columns.text_columns or []],
            ignore_columns=ignored,
            unlabelled=before.unlabelled if columns.unlabelled is None else columns.unlabelled,
        )
        self.ids = self._read_ids()
        self._written_labels = pl.Series(dtype=pl.String)
        self.labels, self.class_names = self._read_labels()

    def features(self) -> Encoded:
        """Every column that has no other job is a feature, unless it would give the labels away."""
        table, columns = self._table, self.columns
        taken = {columns.id_column, columns.label_column, columns.split_column}
        names = [name for name in table.cells.columns if name not in taken]
        if self._like:
            if (encoding := self._like.origin.encoding) is None:
                raise InputError(f"The features of {self._like.title} have no names, so columns cannot be matched.")
            return apply_encoding(table, names, encoding, self.ids)
        reasons = {name: reason for name in names if (reason := self._reason_to_leave_out(name))}
        self.notes += [f"Column {name!r} is not a feature: {reason}." for name, reason in reasons.items()]
        self.columns = dataclasses.replace(columns, ignore_columns=[*(columns.ignore_columns or []), *reasons])
        kept = [name for name in names if name not in reasons]
        return learn_features(table, kept, columns.text_columns or [], self.ids)

    def split(self) -> Split | None:
        if self._like or self.columns.split_column is None:
            return None
        written = self._table.text(self.columns.split_column).str.to_lowercase()
        self._table.refuse_any(
            ~written.is_in([*PART_NAMES, *NO_PART]),
            lambda row: f"the split is {written[row]!r}, and not train, val, test or blank.",
        )
        part = written.replace_strict(PART_NAMES, default="").fill_null("").to_numpy()
        labelled = self.labels != UNLABELLED
        if count := ((part != "") & ~labelled).sum():
            self.notes.append(f"{count:,} nodes of the split have no label. They are predicted, but not used.")
        nodes = {name: np.flatnonzero((part == name) & labelled) for name in PARTS}
        if not nodes["train"].size:
            raise InputError(f"{self._table.name}: column {self.columns.split_column!r} has no labelled train node.")
        if lacking := [name for name in PARTS if not nodes[name].size]:
            self.notes.append(f"The split has no {' or '.join(lacking)} nodes, so some were held out of train.")
        return complete_split(Split(**nodes), self.labels)

    def _require(self, found: str | None, role: str, usual: tuple[str, ...]) -> str:
        if found is None:
            raise InputError(
                f"{self._table.name} has no {role} column, such as {some_of(usual, 3)}. Name one with "
                f"--{role}-column. Its columns are {some_of(self._table.cells.columns)}."
            )
        return found

    def _read_ids(self) -> pl.Series:
        ids = self._table.text(self._require(self.columns.id_column, "id", ID_NAMES))
        self._table.refuse_any(ids.is_null(), "the id is blank.")
        self._table.refuse_any(ids == ids.name, "the header is repeated.")
        self._table.refuse_any(
            ~ids.is_first_distinct(),
            lambda row: f"the id {ids[row]!r} is repeated from {self._table.place((ids == ids[row]).arg_true()[0])}.",
        )
        return ids

    def _read_labels(self) -> tuple[Int[np.ndarray, " nodes"], tuple[str, ...]]:
        if self._like and self.columns.label_column is None:
            return np.full(len(self.ids), UNLABELLED), self._like.class_names
        written = self._table.text(self._require(self.columns.label_column, "label", LABEL_NAMES))
        written = written.replace(self.columns.unlabelled, None) if self.columns.unlabelled else written
        self._written_labels = written
        names = self._like.class_names if self._like else self._class_names(written)
        indices = {name: index for index, name in enumerate(names)}
        return written.replace_strict(indices, default=UNLABELLED).fill_null(UNLABELLED).to_numpy(), names

    def _class_names(self, written: pl.Series) -> tuple[str, ...]:
        def problem(name: str, text: str) -> InputError:
            return self._table.error((written == name).arg_true()[0], f"the label {name!r} {text}")

        names, seen = written.drop_nulls().unique(maintain_order=True).to_list(), dict[str, str]()
        if len(names) < 2:
            found = f"only the class {names[0]!r}" if names else "no label"
            raise InputError(f"{self._table.name}: column {written.name!r} has {found}. Two classes are needed.")
        if len(names) > max(MANY_CLASSES, 0.8 * written.count()) and not self._label_was_named:
            raise InputError(
                f"{self._table.name}: column {written.name!r} was taken for the labels, but nearly all of its "
                "values differ. Name the column of classes with --label-column."
            )
        for name in names:
            looks = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".\0").split())
            if seen.setdefault(looks, name) != name:
                raise problem(
                    name, f"differs from {seen[looks]!r} in letter case, spacing or form only. Write them alike."
                )
            if name.casefold() in MAY_MEAN_NO_LABEL and self.columns.unlabelled is None:
                doubt = problem(
                    name, f"may mean no label. If so pass --unlabelled={name!r}, and if not --unlabelled=''."
                )
                if not written.has_nulls():
                    raise doubt
                self.notes.append(f"{doubt} It was taken as a class, because other labels are blank.")
        return tuple(sorted(names))

    def _reason_to_leave_out(self, name: str) -> str | None:
        column, words = self._table.cells[name], plain_name(name)
        if name in (self.columns.text_columns or []):
            return None
        if not column.count():
            return "it is empty"
        if words in ROW_NUMBER_NAMES or (words in ID_NAMES and words != "name"):
            return "it looks like a row number or an id"
        alike = likeness(column, self.labels, self._written_labels)
        if is_copy(column, alike, self.labels, (*LABEL_NAMES, plain_name(str(self.columns.label_column)))):
            return "it gives the labels away"
        if alike >= NEARLY:
            how = "exactly" if alike == 1 else "nearly"
            self.notes.append(f"Column {name!r} matches the labels {how}. If it was made from them, ignore it.")
        return None
