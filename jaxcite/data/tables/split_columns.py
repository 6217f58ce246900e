"""The split that a table gives: in one column of words, or in a column of true and false for each part."""

import numpy as np
import polars as pl
from jaxtyping import Int

from jaxcite.data.split import PARTS, UNLABELLED, Split, complete_split
from jaxcite.data.tables.table_file import TableFile
from jaxcite.errors import InputError, quoted

SPELLINGS = {"train": ("train", "training"), "val": ("val", "valid", "validation", "dev"), "test": ("test", "testing")}
NO_PART = ("na", "none", "unlabelled", "unlabeled", "predict")
YES, NO = ("true", "1", "1.0", "yes", "t"), ("false", "0", "0.0", "no", "f")


def mask_columns(table: TableFile) -> dict[str, str]:
    """Each part's column, if the table has one for training and holds nothing but true and false in them."""
    found = {}
    for part, words in SPELLINGS.items():
        name = table.find(form.format(word) for form in ("{}_mask", "is_{}", "mask_{}", "{}") for word in words)
        if name is not None and ("mask" in name.lower() or _folded(table, name).is_in([*YES, *NO]).all()):
            found[part] = name
    return found if "train" in found and (len(found) > 1 or "mask" in found["train"].lower()) else {}


def read_split(table: TableFile, column: str | None, labels: Int[np.ndarray, " nodes"], notes: list[str]) -> Split:
    """From `column`, or without one from the `mask_columns`."""
    members = _from_masks(table) if column is None else _from_words(table, column)
    labelled = labels != UNLABELLED
    if count := (np.any(list(members.values()), axis=0) & ~labelled).sum():
        notes.append(f"{count:,} nodes of the split have no label. They are predicted, but not used.")
    nodes = {part: np.flatnonzero(members.get(part, False) & labelled) for part in PARTS}
    if not nodes["train"].size:
        raise InputError(
            f"{table.name}: the split in {column or mask_columns(table)['train']!r} has no labelled train node."
        )
    if lacking := [part for part in PARTS if not nodes[part].size]:
        notes.append(f"The split has no {' or '.join(lacking)} nodes, so some were held out of train.")
    return complete_split(Split(**nodes), labels)


def _from_words(table: TableFile, column: str) -> dict[str, np.ndarray]:
    written = _folded(table, column)
    table.refuse_any(
        ~written.is_in([*NO_PART, *(word for words in SPELLINGS.values() for word in words)]),
        lambda row: (
            f"the split is {quoted(written[row])}, and not train, val, test or blank. If column {column!r} is no "
            "split, leave it out with --ignore-columns."
        ),
    )
    return {part: written.is_in(words).fill_null(False).to_numpy() for part, words in SPELLINGS.items()}


def _from_masks(table: TableFile) -> dict[str, np.ndarray]:
    members = {}
    for part, name in mask_columns(table).items():
        written = _folded(table, name)
        table.refuse_any(~written.is_in([*YES, *NO]), f"column {name!r} must be true or false.")
        members[part] = written.is_in(YES).fill_null(False).to_numpy()
    table.refuse_any(pl.Series(np.sum(list(members.values()), axis=0) > 1), "this node is in two of the masks.")
    return members


def _folded(table: TableFile, name: str) -> pl.Series:
    return table.text(name).str.to_lowercase()
