"""A graph with features and labels, checked once on the host."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from jaxcite.data.features.encoding import Encoding
from jaxcite.data.homophily import doubts_about, homophily
from jaxcite.data.origin import Origin
from jaxcite.data.split import UNLABELLED, OwnSplits, Split, SplitLike, complete_split, each_split
from jaxcite.data.summary import Summary
from jaxcite.errors import InputError, check_choice, check_count, quoted, some_of
from jaxcite.graph.edge_list import EdgeList
from jaxcite.graph.graph import Graph
from jaxcite.metrics import METRICS, MetricName

MAX_CLASSES = 10_000
SPARSE_BELOW = 0.25  # Above this density a dense product beats one on the stored entries.


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A node classification problem.

    Attributes:
        name: What output calls it.
        graph: The citations.
        features: A row for each node, unscaled. Held sparse or dense, whichever trains faster.
        labels: An index into `class_names` for each node, or −1 where the class is unknown.
        class_names: The classes, in the order of the logits; none if there are no labels yet.
        split: The split that comes with the data, which protocol `public` uses. Without one,
            a stratified split is made. Given several, this reads as the first, and `splits` has them all.
        ids: What the nodes are called, if not by their indices.
        origin: How the data was read and cleaned.
        synthetic: Whether the data is generated, which all output then says.
        metric: What chooses the epoch and is reported, unless a run names another.
        titles: What to show for each node, if the data has text.
        texts: Each node's text, for an encoder.
    """

    name: str
    graph: Graph
    features: sp.csr_array | Float[np.ndarray, "nodes features"]
    labels: Int[np.ndarray, " nodes"]
    class_names: tuple[str, ...]
    split: SplitLike | None = None
    ids: list[str] | None = None
    origin: Origin = field(default_factory=Origin)
    synthetic: bool = False
    metric: MetricName = "accuracy"
    titles: Sequence[str] | None = None
    texts: Sequence[str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "class_names", tuple(map(str, self.class_names)))
        object.__setattr__(self, "features", _checked_features(self.features, self.num_nodes))
        object.__setattr__(self, "labels", _checked_labels(self.labels, self.num_nodes, self.class_names))
        if self.ids is not None and not len(self.ids) == len(set(self.ids)) == self.num_nodes:
            raise InputError(f"There must be {self.num_nodes:,} different ids, one for each node.")
        check_choice("metric", self.metric, METRICS)
        if self.split is not None:
            splits = [split.checked(self.labels) for split in each_split(self.split, self.num_nodes)]
            object.__setattr__(self, "split", OwnSplits.of(splits, published=self.has_published_splits))

    def __repr__(self) -> str:
        return (
            f"Dataset({self.title}: {self.num_nodes:,} nodes, {self.graph.num_edges:,} edges, "
            f"{self.num_features:,} features, {self.num_classes} classes)"
        )

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self.summary().tables())

    @property
    def title(self) -> str:
        """The name, which always tells when the data is synthetic."""
        return f"{self.name} (synthetic)" if self.synthetic and "synthetic" not in self.name else self.name

    @property
    def num_nodes(self) -> int:
        return self.graph.num_nodes

    @property
    def num_features(self) -> int:
        return self.features.shape[1]

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @property
    def node_ids(self) -> list[str]:
        return list(map(str, range(self.num_nodes))) if self.ids is None else self.ids

    def row_of(self, node: str | int) -> int:
        """That of an id, as typed or as a CSV file shows it. A number is taken as the row itself."""
        if not isinstance(node, str):
            check_count("node", node, 0, self.num_nodes - 1)
            return int(node)
        ids = self.node_ids
        for spelling in (node, node.strip(), node.removeprefix("'")):
            if spelling in ids:
                return ids.index(spelling)
        alike = [each for each in ids if each.casefold().endswith(node.strip().casefold())]
        hint = f"Did you mean {some_of(alike, 3)}?" if alike else f"Its ids are such as {some_of(ids[:3])}."
        raise InputError(f"{self.title} has no node with the id {quoted(node)}. {hint}")

    def title_of(self, row: int) -> str:
        return "" if self.titles is None else self.titles[row]

    @property
    def labelled(self) -> Int[np.ndarray, " labelled"]:
        return np.flatnonzero(self.labels != UNLABELLED)

    @property
    def homophily(self) -> float | None:
        """The share of edges between labelled nodes that stay within a class; None if there are none."""
        found = homophily(self.graph, self.labels)
        return None if found is None else found.share

    @cached_property
    def splits(self) -> tuple[Split, ...]:
        """Those that came with the data, or else a stratified one of its labelled nodes."""
        self.check_has_labels()
        if self.split is not None:
            return tuple(each_split(self.split, self.num_nodes))
        nothing = np.array([], int)
        return (complete_split(Split(self.labelled, nothing, nothing), self.labels).checked(self.labels),)

    def check_has_labels(self) -> None:
        if not self.class_names:
            raise InputError(self.origin.no_labels or f"{self.title} has no labels.")

    @property
    def has_published_splits(self) -> bool:
        return isinstance(self.split, OwnSplits) and self.split.published

    @property
    def encoding(self) -> Encoding | None:
        """What each feature is, if they were read from tables and have not been replaced since."""
        encoding = self.origin.encoding
        return encoding if encoding and encoding.width == self.num_features else None

    @property
    def blanks(self) -> dict[int, list[int]]:
        """For each feature whose column had blank cells, their rows."""
        names = self.encoding.numeric if self.encoding else []
        return {index: self.origin.blanks[name] for index, name in enumerate(names) if name in self.origin.blanks}

    @cached_property
    def featureless(self) -> int:
        """The nodes that have no word or, without text, no feature. A row of measurements may well be all zero."""
        x: Any = self.features
        if self.encoding and self.encoding.vocabulary:
            x = x[:, self.encoding.word_features]
        elif not sp.issparse(x):
            return 0
        return int(((x != 0).sum(axis=1) == 0).sum())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the edges, features and labels, and of the names in data that has its own ids."""
        x: Any = self.features
        features = (x.indptr, x.indices, x.data) if sp.issparse(x) else (x,)
        arrays = [np.array(x.shape), self.graph.senders, self.graph.receivers, self.labels, *features]
        if self.ids:
            encoding = self.origin.encoding
            named = json.dumps([self.ids, self.class_names, encoding and encoding.names]).encode()
            arrays.append(np.frombuffer(hashlib.sha256(named).digest(), np.uint8))
        return fingerprint(arrays)

    @property
    def lineage(self) -> str:
        """What a data set shares with its copies that have other edges or features."""
        return self.origin.copy_of or self.fingerprint

    def with_edges(self, edges: Any, *, weights: Any = None, name: str | None = None) -> Self:
        """A copy with other edges: a `Graph`, or what `from_arrays` takes. It keeps its splits and its recipes."""
        if not isinstance(edges, Graph):
            edges = EdgeList.of(edges, self.num_nodes, weights).graph(self.num_nodes)
        origin = dataclasses.replace(self.origin, cleaning=None, copy_of=self.lineage)
        name = name or f"{self.name} with {edges.num_edges:,} edges"
        return dataclasses.replace(self, name=name, graph=edges, origin=origin)

    def with_features(self, features: Any, *, name: str | None = None) -> Self:
        """A copy with other features. It keeps its splits and its recipes."""
        origin = dataclasses.replace(self.origin, blanks={}, copy_of=self.lineage)
        name = name or f"{self.name} with other features"
        return dataclasses.replace(self, name=name, features=features, origin=origin)

    def largest_component(self) -> Self:
        """The largest connected part of the graph, whose nodes keep their ids and their places in any split."""
        kept = self.graph.largest_component()
        nodes, index = np.flatnonzero(kept), np.cumsum(kept) - 1

        def moved(rows: Any) -> np.ndarray:
            return index[rows][kept[rows]]

        splits = None if self.split is None else [Split(*map(moved, split.parts.values())) for split in self.splits]
        blanks = {name: moved(rows).tolist() for name, rows in self.origin.blanks.items()}
        return dataclasses.replace(
            self,
            name=f"{self.name} (largest component)",
            graph=self.graph.among(kept),
            features=self.features[nodes],
            labels=self.labels[nodes],
            split=splits,
            ids=np.array(self.node_ids, object)[nodes].tolist(),
            titles=None if self.titles is None else [self.titles[row] for row in nodes.tolist()],
            texts=None if self.texts is None else [self.texts[row] for row in nodes.tolist()],
            origin=dataclasses.replace(self.origin, cleaning=None, blanks=blanks, copy_of=None),
        )

    def summary(self) -> Summary:
        """Sizes, classes, homophily and cleaning, as a dict: what `jaxcite info` prints."""
        sizes, origin = np.bincount(self.labels[self.labelled], minlength=self.num_classes), self.origin
        notes = origin.notes + (doubts_about(self.graph, self.labels) if self.class_names else [])
        if self.graph.weights is not None:
            notes.append("The edges have weights, which a run uses only with --weighted.")
        try:
            splits = self.splits
        except InputError as error:
            splits, notes = (), [*notes, str(error)]
        return Summary(
            name=self.name,
            title=self.title,
            synthetic=self.synthetic,
            nodes=self.num_nodes,
            edges=self.graph.num_edges,
            features=self.num_features,
            classes=self.num_classes,
            unlabelled=self.num_nodes - len(self.labelled),
            isolated=int((self.graph.degrees == 0).sum()),
            featureless=self.featureless,
            filled_in={name: len(rows) for name, rows in origin.blanks.items()},
            homophily=self.homophily,
            weighted=self.graph.weights is not None,
            directed=self.graph.has_direction,
            metric=self.metric,
            class_sizes=dict(zip(self.class_names, sizes.tolist(), strict=True)),
            splits=len(splits),
            split={part: len(nodes) for part, nodes in splits[0].parts.items()} if splits else {},
            cleaning=origin.cleaning and dataclasses.asdict(origin.cleaning),
            columns={name: value for name, value in vars(origin.columns).items() if value},
            id_column=origin.columns.id_column,
            format=origin.format,
            roles=origin.roles,
            references=origin.references and dataclasses.asdict(origin.references),
            unmatched_labels=origin.unmatched_labels,
            made_from=self.encoding and self.encoding.describe(),
            notes=notes,
        )


def fingerprint(arrays: Iterable[np.ndarray]) -> str:
    """A hash of arrays that does not depend on the width of their integers."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(np.ascontiguousarray(array, "<i8" if array.dtype.kind in "iu" else "<f4").data)
    return digest.hexdigest()[:16]


def _checked_features(features: Any, num_nodes: int) -> sp.csr_array | np.ndarray:
    x: Any = features if sp.issparse(features) else np.asarray(features)
    if x.ndim != 2 or x.shape[0] != num_nodes or x.shape[1] == 0 or x.dtype.kind not in "biuf":
        raise InputError(
            f"Features must be numbers, with a row for each of the {num_nodes:,} nodes and at least "
            f"one column, not {x.dtype} of shape {x.shape}."
        )
    with np.errstate(over="ignore"):
        x = x.astype(np.float32)
    values = x.tocsr().data if sp.issparse(x) else x
    if not np.isfinite(values).all():
        entries = sp.coo_array(x)
        bad = np.flatnonzero(~np.isfinite(entries.data))[0]
        raise InputError(f"Feature {entries.col[bad]} of node {entries.row[bad]} is {entries.data[bad]}.")
    if np.count_nonzero(values) >= SPARSE_BELOW * x.shape[0] * x.shape[1]:
        return x.toarray() if sp.issparse(x) else np.ascontiguousarray(x)
    x = sp.csr_array(x)
    x.sum_duplicates()
    x.eliminate_zeros()
    return x


def _checked_labels(labels: Any, num_nodes: int, class_names: tuple[str, ...]) -> np.ndarray:
    if len(set(class_names)) != len(class_names) or len(class_names) == 1:
        raise InputError(f"There must be at least two classes, each named once, not {some_of(class_names)}.")
    if len(class_names) > MAX_CLASSES:
        raise InputError(
            f"There are {len(class_names):,} classes, and the limit is {MAX_CLASSES:,}. Are these the labels?"
        )
    labels = np.asarray(labels)
    if labels.shape != (num_nodes,) or labels.dtype.kind not in "iu":
        raise InputError(f"Labels must be {num_nodes:,} whole numbers, not {labels.dtype} of shape {labels.shape}.")
    if (bad := np.flatnonzero((labels < UNLABELLED) | (labels >= len(class_names)))).size:
        raise InputError(
            f"Node {bad[0]} has label {labels[bad[0]]}, but classes run from 0 to {len(class_names) - 1} "
            f"({UNLABELLED} means unlabelled)."
        )
    return labels.astype(np.int32)
