"""networkx's graphs, and the files that it reads: GraphML, GEXF, GML and Pajek."""

import zlib
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from jaxcite.data.tables.formats import check_size, read_text
from jaxcite.data.tables.source import Source
from jaxcite.data.tables.table_file import table_from_frame
from jaxcite.errors import InputError

SUFFIXES = tuple(suffix + packed for suffix in (".graphml", ".gexf", ".gml", ".net", ".paj") for packed in ("", ".gz"))
# What drawing programs add to a node. A group counts only as a whole, since `y` or `b` alone may be data.
DRAWING = (("x", "y"), ("x", "y", "z"), ("x", "y", "size"), ("r", "g", "b"), ("x_fact", "y_fact"))
ALWAYS_DRAWING = ("shape", "color", "viz", "graphics", "ic", "bc")


def source_of(graph: Any, name: str, id_column: str = "id", dropped: tuple[str, ...] = ()) -> Source:
    """The nodes' keys are their ids, and attributes are columns. An edge without a `weight` beside some has 1."""

    def columns(rows: list[dict[str, Any]], defaults: dict[str, Any]) -> dict[str, list[Any]]:
        keys = dict.fromkeys(key for row in rows for key in row if key not in dropped)
        return {str(key): [row.get(key, defaults.get(key)) for row in rows] for key in keys}

    nodes = columns([values for _, values in graph.nodes(data=True)], graph.graph.get("node_default", {}))
    listed = list(graph.edges(data=True))
    edges = columns([values for *_, values in listed], {"weight": 1.0})
    edges = {
        key: values for key, values in edges.items() if all(isinstance(each, int | float | None) for each in values)
    }
    edges |= {"source": [str(edge[0]) for edge in listed], "target": [str(edge[1]) for edge in listed]}
    return Source(
        table_from_frame(name, nodes | {id_column: list(map(str, graph))}),
        table_from_frame(f"the edges of {name}", edges),
        undirected=not graph.is_directed(),
    )


def read_graph_file(path: Path) -> Source:
    import networkx as nx

    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    check_size(path)
    try:
        if kind in (".graphml", ".gexf"):
            graph = nx.read_graphml(path) if kind == ".graphml" else nx.read_gexf(path)
        elif kind == ".gml":  # Many a published file repeats an edge without saying that it may.
            graph = nx.parse_gml(read_text(path).replace("[", "[ multigraph 1", 1), label=None)
        else:
            graph = nx.parse_pajek(read_text(path))
    except (
        nx.NetworkXError,
        ParseError,
        ValueError,
        LookupError,
        TypeError,
        StopIteration,
        EOFError,
        zlib.error,
    ) as error:
        raise InputError(f"Cannot read {path} as a {kind} file: {str(error)[:100]}") from None
    if kind == ".gml":  # Newman's files call the class `value`, on edges the weight, and a caption `label`.
        _rename([values for _, values in graph.nodes(data=True)], "value", "class")
        _rename([values for *_, values in graph.edges(data=True)], "value", "weight")
    if kind in (".net", ".paj") and (partition := path.with_suffix(".clu")).is_file():
        classes = [line.strip() for line in read_text(partition).splitlines() if line.strip() and line[0] not in "*%"]
        if len(classes) != len(graph):
            raise InputError(f"{partition} has {len(classes):,} classes, for {len(graph):,} nodes.")
        nx.set_node_attributes(graph, dict(zip(graph, classes, strict=True)), "class")
    attributes = {key for values in graph.nodes.values() for key in values}
    drawing = [key for group in DRAWING if attributes.issuperset(group) for key in group]
    return source_of(graph, str(path), dropped=(*drawing, *ALWAYS_DRAWING, "id"))


def _rename(rows: list[dict[str, Any]], old: str, new: str) -> None:
    for row in rows:
        if old in row and new not in row:
            row[new] = row.pop(old)
