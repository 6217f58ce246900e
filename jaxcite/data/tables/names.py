"""The names that columns usually have, the likeliest first, as `plain_name` spells them."""

from collections.abc import Collection

SOMETIMES_ID = ("doi", "pmid", "arxiv_id", "key", "name")  # They may have blanks or repeats beside a real id.
ID = ("id", "node_id", "paper_id", "node", "paper", "eid", *SOMETIMES_ID)
ROW_NUMBER = ("", "unnamed_0", "index", "index_level_0")
LABEL = ("label", "class", "category", "topic", "subject", "class_label", "labels", "target", "y")
CLUSTER = ("modularity_class", "cluster", "community", "group")
SPLIT = ("split", "set", "subset", "partition")
REFERENCES = ("references", "referenced_works", "cited_references", "refs", "cites")
TITLE = ("title", "display_name")
TEXT = (*TITLE, "abstract", "text", "keywords", "summary", "description", "content", "body")
SOURCE = (
    *("source", "src", "from", "citing", "citing_id", "citing_paper_id", "source_id", "sender", "senders"),
    *("src_id", "source_node_id", "from_node_id", "from_id", "start_id", "id_1", "node_1"),
)
TARGET = (
    *("target", "dst", "to", "cited", "cited_id", "cited_paper_id", "target_id", "receiver", "receivers"),
    *("dst_id", "target_node_id", "to_node_id", "to_id", "end_id", "id_2", "node_2"),
)
WEIGHT = ("weight", "weights", "edge_weight", "strength")
# What drawing programs add to a node. A group counts only as a whole, since `y` or `b` alone may be data.
DRAWING = (
    *(("x", "y"), ("x", "y", "z"), ("x", "y", "size"), ("r", "g", "b"), ("red", "green", "blue")),
    *(("color",), ("shape",), ("viz",), ("graphics",)),
)


def drawing(present: Collection[str]) -> set[str]:
    return {name for group in DRAWING if all(each in present for each in group) for name in group}
