"""The table of nodes: which column has which role, and their ids, labels, split and features."""

import dataclasses
from functools import cached_property

import numpy as np
import polars as pl

from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.features.encoding import Encoding
from jaxcite.data.split import UNLABELLED, Split
from jaxcite.data.tables import names
from jaxcite.data.tables.encoder import Encoded, Extras, apply_encoding, is_prose, is_text, learn_features
from jaxcite.data.tables.faults import Faults
from jaxcite.data.tables.labels import class_names, could_be_labels, join_labels, one_label_each
from jaxcite.data.tables.leaks import NEARLY, is_copy, likeness
from jaxcite.data.tables.references import Papers
from jaxcite.data.tables.source import Source
from jaxcite.data.tables.split_columns import mask_columns, read_split
from jaxcite.data.tables.table_file import TableFile, plain_name
from jaxcite.data.tables.vectors import with_vectors
from jaxcite.errors import InputError, quoted, some_of


class NodeTable:
    """Reads a table of nodes afresh or, given the data that a model was trained on, `like` that one.

    `read_ids`, `read_labels`, `split` and `features` are called in that order. Each leaves enough behind for the
    next to look for its own faults, even if it finds some itself.

    Attributes:
        columns: Those that were given, with the ones that were found filled in.
        roles: What became of each column.
        notes: What was left out, or decided, on the way.
        unmatched_labels: The rows of a table of labels that found no node.
        no_labels: Why there are none, and how to give some.
    """

    def __init__(self, table: TableFile, source: Source, columns: Columns, like: Dataset | None) -> None:
        if table.cells.is_empty():
            raise InputError(f"{table.name} has no nodes.")
        self._source, self._like, self._given = source, like, columns
        self._before = like.origin.columns if like else Columns()
        self._encoding = (like and (like.origin.read_as or like.origin.encoding)) or Encoding()
        ignored = [column for name in columns.ignore_columns or [] for column in table.columns_of(name)]
        ignored += [found for name in self._before.ignore_columns or [] if (found := table.find([name])) is not None]
        self.table = table.without(ignored)
        self.roles = dict.fromkeys(ignored, "left out, as asked")
        self.notes: list[str] = []
        self.unmatched_labels: int | None = None
        self.no_labels: str | None = None
        self.columns = dataclasses.replace(
            columns,
            text_columns=[str(self.table.column(name)) for name in columns.text_columns or []],
            ignore_columns=ignored,
            unlabelled=self._before.unlabelled if columns.unlabelled is None else columns.unlabelled,
            first_label=columns.first_label or self._before.first_label,
        )
        self.ids = pl.int_range(table.cells.height, eager=True).cast(pl.String)
        self.labels, self.class_names = np.full(len(self.ids), UNLABELLED), like.class_names if like else ()
        self._written_labels = pl.Series([None] * len(self.ids), dtype=pl.String)
        self._with_labels = self.table  # Or the table of labels, in the order of the nodes.

    @property
    def papers(self) -> Papers:
        known = self._source.format
        found = self.table.find(known.doi if known else ["doi"]), self.table.find(known.title if known else names.TITLE)
        return Papers(self.ids, *(None if name is None else self.table.text(name) for name in found))

    def read_ids(self) -> None:
        column = self._id_column()
        self._assign("id_column", column, "id")
        ids, advice, faults = self.table.text(column), f"in column {column!r}. --id-column names another.", Faults()
        with faults.gathering():
            self.table.refuse_any(ids.is_null(), f"the id is blank, {advice}")
        with faults.gathering():
            self.table.refuse_any(
                ~ids.is_first_distinct() & ids.is_not_null(),
                lambda row: (
                    f"the id {quoted(ids[row])} is repeated from "
                    f"{self.table.place((ids == ids[row]).arg_true()[0])}, {advice}"
                ),
            )
        faults.refuse_if_any()
        self.ids = ids

    def references_column(self) -> str | None:
        """One that is not named counts only in an export, or where there is no table of edges."""
        known = self._source.format
        usual = [*(known.references if known else ()), *(names.REFERENCES if self._source.edges is None else ())]
        column = self._free.column(self._given.references_column, self._before.references_column, *usual)
        if column is not None:
            self._assign("references_column", column, "references")
        return column

    def read_labels(self) -> None:
        if self._source.labels is not None:
            papers = self.papers
            self._with_labels, self.unmatched_labels = join_labels(
                self._source.labels, self.ids, papers.dois, self._given
            )
            if self.unmatched_labels:
                self.notes.append(
                    f"{self.unmatched_labels:,} rows of {self._source.labels.name} match no node's id or DOI."
                )
        table = self._free if self._source.labels is None else self._with_labels
        if (column := self._label_column(table)) is None:
            return
        self._assign("label_column", column, "label", own=self._source.labels is None)
        written = self._written_labels = one_label_each(table, table.text(column), self.columns)
        if self._like is None or not self._like.class_names:
            self.class_names = class_names(table, written, self.columns, self.notes)
        if not self.class_names:
            self.no_labels = f"{table.name}: column {column!r} has no label."
            return
        indices = {name: index for index, name in enumerate(self.class_names)}
        self.labels = written.replace_strict(indices, default=UNLABELLED).fill_null(UNLABELLED).to_numpy()

    def split(self) -> Split | None:
        for table in (self._with_labels, self.table):
            own = table is self.table
            free = self._free if own else table
            is_named_here = self._given.split_column and (own or free.find([self._given.split_column]))
            named = self._given.split_column if is_named_here else None
            column = free.column(named, self._before.split_column, *names.SPLIT)
            masks = mask_columns(free)
            if own:
                self.roles |= dict.fromkeys(masks.values(), "split")
            if column is not None:
                self._assign("split_column", column, "split", own=own)
            if column is not None or masks:
                return None if self._like or not self.class_names else read_split(free, column, self.labels, self.notes)
        return None

    def features(self, extras: Extras) -> Encoded:
        """In an export, its text and its year. Elsewhere every column without another role, unless it does harm."""
        text_columns, encoding = list(self.columns.text_columns or []), self._encoding
        table = self.table.without(self.roles)
        if self._like and self._like.origin.encoding is None:
            raise InputError(f"The features of {self._like.title} have no names, so columns cannot be matched.")
        if known := self._source.format:
            text = [table.find(known.title), *(table.find([name]) for name in known.text)]
            wanted = [*text, table.find(known.year), *text_columns, *(table.find([name]) for name in encoding.columns)]
            others = [name for name in table.cells.columns if name not in wanted]
            self.roles |= dict.fromkeys(others, f"left out: not text or year in {known.name}'s format")
            table = table.without(others)
            text_columns += [name for name in text if name is not None and table.cells[name].count()]
        table, index_lists = with_vectors(table, [*text_columns, *(table.find([name]) for name in encoding.text)])
        if self._like:
            return apply_encoding(table, encoding, self.ids, extras)

        kept = [*text_columns, *index_lists, *table.vector_parts]
        unsure = (column for column in table.cells if column.name not in kept)
        reasons = {column.name: reason for column in unsure if (reason := self._reason_to_leave_out(table, column))}
        self._leave_out(reasons)
        encoded = learn_features(table.without(reasons), [*text_columns, *index_lists], self.ids, extras)
        self.roles |= encoded.encoding.roles
        self._leave_out(
            {name: "no two nodes share a word of it" for name in table.cells.columns if name not in self.roles}
        )
        return encoded

    @property
    def _free(self) -> TableFile:
        """The columns that may yet get a role. What was a feature in training is one still, whatever its name."""
        return self.table.without([*self.roles, *(self.table.find([name]) for name in self._encoding.columns)])

    @cached_property
    def _drawing(self) -> set[str]:
        return names.drawing(set(map(plain_name, self.table.cells.columns)))

    def _assign(self, option: str, column: str, role: str, *, own: bool = True) -> None:
        self.columns = dataclasses.replace(self.columns, **{option: column})  # type: ignore[arg-type]
        if own:
            self.roles[column] = role

    def _leave_out(self, reasons: dict[str, str]) -> None:
        self.notes += [f"Column {name!r} is not a feature: {reason}." for name, reason in reasons.items()]
        self.roles |= {name: f"left out: {reason}" for name, reason in reasons.items()}
        self.columns = dataclasses.replace(
            self.columns, ignore_columns=[*(self.columns.ignore_columns or []), *reasons]
        )

    def _id_column(self) -> str:
        """Of those with a usual name, the first that is whole and distinct; and an index only for want of any."""
        table, known = self._free, self._source.format
        if self._given.id_column is not None:
            return str(table.column(self._given.id_column))
        usual = [
            table.find([name]) for name in (self._before.id_column, *(known.id if known else ()), *names.ID) if name
        ]
        found = [name for name in usual if name is not None]
        if found and plain_name(found[0]) not in names.SOMETIMES_ID:
            return found[0]
        found += [name for name in table.cells.columns if plain_name(name).endswith("_id")]
        whole = [name for name in found if table.cells[name].drop_nulls().n_unique() == table.cells.height]
        column = next(iter(whole), None) or table.find(names.ROW_NUMBER)
        if column is None and not found:
            raise InputError(
                f"{table.name} has no id column, such as {some_of(names.ID, 3)}. Name one with --id-column. "
                f"Its columns are {some_of(table.cells.columns)}."
            )
        return found[0] if column is None else column

    def _label_column(self, table: TableFile) -> str | None:
        """The first with a usual name that could be labels. Drawing programs and Neo4j have other uses for `label`."""
        if self._given.label_column is not None:
            return table.column(self._given.label_column)
        if self._like and self._like.class_names:
            return table.column(None, self._before.label_column, *names.LABEL)
        found = [name for usual in (*names.LABEL, *names.CLUSTER) if (name := table.find([usual])) is not None]
        found = [name for name in found if not table.text(name).equals(self.ids, check_names=False)]
        if any(plain_name(name) in names.CLUSTER for name in found):  # A drawing, in which `y` is a place.
            found = [name for name in found if plain_name(name) not in self._drawing]
        usual = [name for name in found if plain_name(name) in names.LABEL]
        # Labelling has only begun, and no other column may stand in. Gephi alone leaves `Label` blank as a caption.
        is_begun = usual and table.text(usual[0]).drop_nulls().n_unique() < 2 and plain_name(usual[0]) != "labels"
        if is_begun and not table.find(names.CLUSTER[:1]):
            return usual[0]
        fitting = [name for name in found if could_be_labels(table.text(name))]
        is_drawn = self._drawing or self._source.captions or table.find(names.CLUSTER[:1])
        if is_drawn and len(fitting) > 1 and plain_name(fitting[0]) == "label":
            return min(fitting[:2], key=lambda name: table.cells[name].n_unique())
        if fitting:
            return fitting[0]
        known = self._source.format
        could = [name for name in known.labels if table.find([name]) or "." in name] if known else table.cells.columns
        passed_over = f" Column {usual[0]!r} has one value, or nearly all of its values differ." if usual else ""
        self.no_labels = (
            f"{table.name} has no labels.{passed_over} Give a table of them with --labels, or name their column with "
            "--label-column" + (f": perhaps {some_of(could)}." if could else ".")
        )
        return None

    def _reason_to_leave_out(self, table: TableFile, column: pl.Series) -> str | None:
        name, words = column.name, plain_name(column.name)
        if not column.count():
            return "it is empty"
        if is_text(column) and not is_prose(column) and column.n_unique() == 1:
            return "it is the same for every node"
        if words in names.ROW_NUMBER or (words in names.ID and words != "name"):
            return "it looks like a row number or an id"
        if str(column[0]) == self.ids[0] and table.text(name).equals(self.ids, check_names=False):
            return "it is a copy of the id"
        if self._source.labels is not None and words in names.LABEL and could_be_labels(table.text(name)):
            return "it looks like labels, and those come from another table"
        if words in self._drawing and plain_name(str(self.columns.label_column)) in names.CLUSTER:
            return "it is part of a drawing of the clusters that are the labels"
        alike = likeness(column, self.labels, self._written_labels)
        if is_copy(column, alike, self.labels, (*names.LABEL, plain_name(str(self.columns.label_column)))):
            return "it gives the labels away"
        if alike >= NEARLY:
            how = "exactly" if alike == 1 else "nearly"
            self.notes.append(f"Column {name!r} matches the labels {how}. If it was made from them, ignore it.")
        return None
