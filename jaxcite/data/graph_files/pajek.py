"""Pajek's files. networkx reads one section of each kind and takes any other line for nodes, so it gets them singly."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np


def parse_pajek(text: str, partition: str = "") -> Any:
    """A network and the classes of its first partition, which may be in a .clu file. Distinct captions are ids."""
    sections = list(_sections(text))
    if not (counts := [about for kind, about, _ in sections if kind == "vertices"]):
        raise ValueError("it has no *Vertices")
    vertices = [lines for kind, _, lines in sections if kind == "vertices"]
    if (count := int(counts[0].split()[0])) > len(text):
        raise ValueError(f"it is too short for {count:,} vertices")
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(range(1, count + 1))
    for kind, _, lines in sections:
        if ties := _ties(kind, lines):
            graph.add_edges_from(ties.edges(data=True))
    if len(graph) != count:
        raise ValueError(f"it has {count:,} vertices, and ties to others")

    if partition:
        classes = [line for _, _, lines in _sections(partition) for line in lines]
    else:
        following = itertools.pairwise(sections)
        classes = next((lines for (kind, *_), (*_, lines) in following if kind == "partition"), [])
    if classes and len(classes) != count:
        raise ValueError(f"its partition has {len(classes):,} classes, for {count:,} vertices")
    nx.set_node_attributes(graph, dict(enumerate(classes, 1)), "class")
    named = filter(None, (re.match(r'(\d+)\s+(?:"([^"]*)"|(\S+))', line) for line in vertices[0]))
    captions = {int(found[1]): found[2] or found[3] for found in named}
    if len(set(captions.values()) - {None}) == count:
        graph = nx.relabel_nodes(graph, captions)
    return graph if any(kind.startswith(("arcs", "matrix")) for kind, *_ in sections) else graph.to_undirected()


def _sections(text: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each one's keyword, the rest of that line, and its lines."""
    parts = re.split(r"(?m)^[ \t]*\*(\w+)(.*)$", text)[1:]
    for kind, about, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield kind.lower(), about, [line for line in map(str.strip, body.splitlines()) if line and line[0] != "%"]


def _ties(kind: str, lines: list[str]) -> Any:
    if kind in ("arcs", "edges"):
        weighted = (" ".join([*line.split()[:3], "1"][:3]) for line in lines)
        return nx.parse_edgelist(weighted, create_using=nx.MultiDiGraph, nodetype=int, data=[("weight", float)])
    if kind in ("arcslist", "edgeslist"):
        return nx.parse_adjlist(lines, create_using=nx.MultiDiGraph, nodetype=int)
    if kind == "matrix":
        matrix = np.loadtxt(lines, ndmin=2)
        return nx.from_numpy_array(matrix, create_using=nx.MultiDiGraph, nodelist=list(range(1, len(matrix) + 1)))
    return None
