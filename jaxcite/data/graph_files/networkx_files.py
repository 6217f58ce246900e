"""networkx's graphs, and the files that it reads: GraphML, GEXF, GML and Pajek."""

import dataclasses
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from jaxcite.data.tables import names
from jaxcite.data.tables.formats import check_size, read_text
from jaxcite.data.tables.source import Source
from jaxcite.data.tables.table_file import table_from_frame
from jaxcite.errors import InputError

SUFFIXES = tuple(suffix + packed for suffix in (".graphml", ".gexf", ".gml", ".net", ".paj") for packed in ("", ".gz"))
DAMAGE = (ParseError, ValueError, LookupError, TypeError, StopIteration, EOFError, zlib.error)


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


def read_graph_file(path: Path, named: Collection[str]) -> Source:
    """The attributes that are `named` by the user keep their names, and are never taken for part of a drawing."""
    import networkx as nx

    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    check_size(path)
    try:
        graph = _parsed(path, kind)
    except (nx.NetworkXError, *DAMAGE) as error:
        raise InputError(f"Cannot read {path} as a {kind} file: {str(error)[:100]}") from None
    if kind == ".gml":  # Newman's files call the class `value`, on edges the weight, and a caption `label`.
        _rename([] if "value" in named else list(graph.nodes.values()), "value", "class")
        _rename([values for *_, values in graph.edges(data=True)], "value", "weight")
    own_ids = nx.get_node_attributes(graph, "id")  # igraph numbers the nodes, and keeps their ids so.
    if len(set(map(str, own_ids.values()))) == len(graph):
        graph = nx.relabel_nodes(graph, own_ids)
    drawing = names.drawing({key for values in graph.nodes.values() for key in values})
    return dataclasses.replace(source_of(graph, str(path), dropped=(*drawing.difference(named), "id")), captions=True)


def _parsed(path: Path, kind: str) -> Any:
    import networkx as nx

    from jaxcite.data.graph_files.pajek import parse_pajek

    if kind in (".graphml", ".gexf"):
        return nx.read_graphml(path) if kind == ".graphml" else nx.read_gexf(path)
    if kind == ".gml":
        # Many a published file repeats an edge without saying that it may. VOSviewer has keys like weight<Links>.
        text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1", read_text(path), count=1)
        text = re.sub(r"(?m)^([ \t]*\w+<[^>\n]*)>", lambda key: re.sub(r"\W", "_", key[1].strip()), text)
        return nx.parse_gml(text, label=None)
    partition = path.with_suffix(".clu")
    return parse_pajek(read_text(path), read_text(partition) if partition.is_file() else "")


def _rename(rows: list[dict[str, Any]], old: str, new: str) -> None:
    for row in rows:
        if old in row and new not in row:
            row[new] = row.pop(old)
