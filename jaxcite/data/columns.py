"""Which columns of a user's tables are which. The command line takes its flags from here, so it imports little."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from jaxcite.errors import check_choice


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The files and the columns of a graph. Each is found by its usual names unless it is given.

    Attributes:
        id_column: The nodes' ids.
        label_column: Their classes. A blank cell means "predict this".
        split_column: train, val or test.
        source_column: The citing end of each edge.
        target_column: The cited end.
        weight_column: The edges' weights.
        edge_columns: Columns of the edges that are their features, with commas between.
        text_columns: Columns to read as text, even if they look like numbers, with commas between.
        ignore_columns: Columns of the nodes that are not features, with commas between.
        references_column: What each node cites: ids, DOIs or references in words.
        labels: A table of ids or DOIs and their labels, to join to the nodes.
        first_label: Take the first of a cell's several labels.
        unlabelled: What stands for "no label", beside a blank cell.
        nodes_file: The table of nodes, if its name does not say so.
        edges_file: The table of edges.
        features_file: A third table: features by column, or a node, a feature and a value on each line.
        encoder: A pretrained model to encode the text with: its name on the Hugging Face hub, such as
            Xenova/all-MiniLM-L6-v2, or a folder.
    """

    id_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    edge_columns: list[str] | None = None
    text_columns: list[str] | None = None
    ignore_columns: list[str] | None = None
    references_column: str | None = None
    labels: str | None = None
    first_label: bool | None = None
    unlabelled: str | None = None
    nodes_file: str | None = None
    edges_file: str | None = None
    features_file: str | None = None
    encoder: str | None = None

    def named_in_nodes(self) -> list[str]:
        single = self.id_column, self.label_column, self.split_column, self.references_column
        return [*filter(None, single), *(self.text_columns or [])]

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """From keywords, in which a list may be one text with commas."""
        for name in options:
            check_choice("option for tables", name, cls.__dataclass_fields__)
        lists = {name: value for name, value in options.items() if name.endswith("columns") and isinstance(value, str)}
        split: dict[str, Any] = {name: [part.strip() for part in value.split(",")] for name, value in lists.items()}
        paths: dict[str, Any] = {name: str(value) for name, value in options.items() if isinstance(value, Path)}
        return cls(**options | split | paths)
