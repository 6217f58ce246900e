"""A map of the papers by topic, as SVG, whose text the browser sets in its own fonts."""

from html import escape

import numpy as np
from jaxtyping import Float, Int
from matplotlib.colors import to_hex
from threadpoolctl import threadpool_limits

from jaxcite.data.split import UNLABELLED
from jaxcite.report.charts import COLOURS, colour, short
from jaxcite.results.classified.classification import Classification
from jaxcite.results.classified.likeness import described

DRAWN, FEWEST = 1500, 10
WIDTH, HEIGHT, MARGIN = 900, 600, 30
NAMED = 14
LETTER, LINE = 7.5, 18  # About the room that a name takes.


def topic_map(found: Classification, classes: Int[np.ndarray, " nodes"]) -> str:
    data = found.data
    if data.num_nodes < FEWEST:
        return ""
    nodes = np.sort(np.random.default_rng(0).permutation(data.num_nodes)[:DRAWN])
    places, ids, names = _places(found, nodes), data.node_ids, data.class_names
    colours = _colours(np.bincount(classes, minlength=len(names)))
    marks = []
    for node, (x, y) in zip(nodes.tolist(), places, strict=True):
        is_labelled, own = data.labels[node] != UNLABELLED, classes[node]
        look = 'stroke="#000"' if is_labelled else f'opacity="{0.25 + 0.6 * found.predictions.confidence[node]:.2f}"'
        tip = escape(f"{data.title_of(node) or ids[node]} — {names[own]}")
        marks.append(
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="{colours[own]}" {look}><title>{tip}</title></circle>'
        )
    key = "".join(
        f'<li><span style="background:{each}"></span><bdi>{escape(name)}</bdi></li>'
        for name, each in zip(names, colours, strict=True)
    )
    drawn = (
        "Each dot is a paper"
        if len(nodes) == data.num_nodes
        else f"The dots are {len(nodes):,} papers, drawn at random"
    )
    return (
        f'<figure><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="A map of the papers by topic">'
        f'{"".join(marks)}{_names(places, classes[nodes], names)}</svg><ul class="legend">{key}</ul>'
        f"<figcaption>{drawn}; point at one for its title. Papers lie close if their words, neighbours and predicted "
        "classes are alike, so tidy groups are no proof of accuracy. Ringed ones have your labels, and pale ones are "
        "unsure.</figcaption></figure>"
    )


def _colours(sizes: Int[np.ndarray, " classes"]) -> list[str]:
    """The largest classes get the colours that are easiest to tell apart."""
    ranks = np.argsort(np.argsort(-sizes, kind="stable")).tolist()
    return [
        COLOURS[rank] if rank < len(COLOURS) else to_hex(colour(index, len(sizes))) for index, rank in enumerate(ranks)
    ]


def _places(found: Classification, nodes: Int[np.ndarray, " drawn"]) -> Float[np.ndarray, "drawn 2"]:
    from sklearn.manifold import TSNE

    alike = described(found.data.graph, found.richest_features, nodes)
    rows = np.hstack([alike, np.sqrt(found.predictions.probabilities[nodes])])
    rows += np.random.default_rng(0).normal(0, 1e-3, rows.shape)  # Equal papers would have no direction.
    with threadpool_limits(1):  # Its threads would wait for one another at length on a busy machine.
        places = TSNE(perplexity=min(30, len(nodes) / 4), max_iter=400, random_state=0).fit_transform(rows)
    shares = (places - places.min(axis=0)) / np.ptp(places, axis=0)
    return MARGIN + shares * [WIDTH - 2 * MARGIN, HEIGHT - 2 * MARGIN]


def _names(places: Float[np.ndarray, "drawn 2"], classes: Int[np.ndarray, " drawn"], names: tuple[str, ...]) -> str:
    """Those of the largest classes, each in its middle, unless it would cover another."""
    sizes, written = np.bincount(classes), list[tuple[float, float, float]]()
    texts = []
    for index in np.argsort(-sizes, kind="stable")[: min(NAMED, np.count_nonzero(sizes))]:
        own, name = places[classes == index], short(names[index])
        (x, y), half = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()], LETTER * len(name) / 2
        x = np.clip(x, half, WIDTH - half)
        if not any(abs(x - left) < half + reach and abs(y - top) < LINE for left, top, reach in written):
            written.append((x, y, half))
            texts.append(f'<text x="{x:.0f}" y="{y:.0f}">{escape(name)}</text>')
    return "".join(texts)
