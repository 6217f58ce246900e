"""Figures of one result's attention, in its last layer unless they say otherwise."""

from collections.abc import Iterator

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from jaxcite import analysis
from jaxcite.analysis.attention import between_labelled
from jaxcite.data.split import UNLABELLED
from jaxcite.report import charts
from jaxcite.report.charts import COLOURS, Chart
from jaxcite.results.result import Result

DRAWN_NODES = 80
DRAWN_HOPS = 2
READABLE_DEGREE = 6


def attention(result: Result, baseline: Result | None, node: int | None) -> Iterator[Chart]:
    yield _relevance(result)
    figure, axes = charts.class_matrix(analysis.class_relevance(result), result.data.class_names, signed=True)
    axes.set(xlabel="neighbour's class", ylabel="centre's class")
    yield Chart("class-relevance", "Relevance of class to class", "Mean relevance, loops included.", figure)
    yield _by_degree(result)
    if hasattr(result.model, "betas"):
        yield _betas(result)
    yield _neighbourhood(result, _telling_node(result, baseline) if node is None else node)


def _relevance(result: Result) -> Chart:
    figure, (left, right) = charts.panels(2)
    edges, shares = analysis.edge_relevance(result), analysis.same_class_shares(result)
    known, within_class = between_labelled(result, edges)
    bins = np.histogram_bin_edges(np.r_[edges.relevance[known], -0.01, 0.01], 60).tolist()
    for same, label, colour in ((True, "same class", COLOURS[0]), (False, "other class", COLOURS[3])):
        if len(values := edges.relevance[known & (within_class == same)]):
            left.hist(values, bins, density=True, color=colour, alpha=0.55, label=label)
    left.set(xlabel="relevance", ylabel="density")

    charts.bars(right, ["100 most relevant", "100 least relevant"], [[shares.top, shares.bottom]], COLOURS)
    right.set(ylabel="edges within a class (%)", ylim=(0, 112), yticks=range(0, 101, 20))
    if shares.base_rate is not None:
        right.axhline(100 * shares.base_rate, color="black", linestyle="--", label="all edges")
        right.legend(loc="upper right")
        left.legend()
    caption = (
        "Relevance is an edge's attention over its even share, less 1, so 0 is uniform attention. "
        "Last layer, heads averaged, loops left out."
    )
    return Chart("relevance", "Edge relevance", caption, figure)


def _by_degree(result: Result) -> Chart:
    figure, (left, right) = charts.panels(2)
    received = analysis.attention_by_degree(result)
    places, groups = range(len(received)), received.values()
    left.bar(places, [group.weight for group in groups], color=COLOURS[0])
    right.errorbar(places, [g.relevance for g in groups], [g.relevance_std for g in groups], fmt="o", color=COLOURS[0])
    right.axhline(0, color="black", linewidth=0.8)
    for axes, label in ((left, "mean attention"), (right, "relevance")):
        charts.label_x(axes, list(received))
        axes.set(xlabel="degree of the node attended to", ylabel=label)
    caption = "What a node gets from each neighbour. Lines are the standard deviation over edges."
    return Chart("attention-by-degree", "Attention received, by degree", caption, figure)


def _betas(result: Result) -> Chart:
    figure, (axes,) = charts.panels(height=2.6)
    betas, fixed = analysis.learned_betas(result).T, len(result.config.get("fixed_betas", ()))
    names = [f"step {step + 1}" + (" (fixed)" if step < fixed else "") for step in range(len(betas))]
    charts.strips(axes, names, list(betas), COLOURS[:1] * len(betas))
    axes.set_ylabel("β")
    return Chart("betas", "Learned β", "A dot is one run. At β = 0 attention is uniform.", figure)


def _telling_node(result: Result, baseline: Result | None) -> int:
    """A test node that this model gets right where the baseline does not, with few enough neighbours to draw."""
    nodes = result.splits[0].test

    def right(each: Result) -> np.ndarray:
        return (each.sound_runs.predictions[:, nodes] == each.data.labels[nodes]).mean(axis=0)

    awkward = np.abs(result.data.graph.degrees[nodes] - READABLE_DEGREE)
    return int(nodes[np.argmax(right(result) - (right(baseline) if baseline else 0) - 0.1 * awkward)])


def _neighbourhood(result: Result, node: int) -> Chart:
    around, data = analysis.neighbourhood(result, node), result.data
    near = np.flatnonzero(around.hops <= DRAWN_HOPS)
    drawn = near[np.lexsort((-around.influence[near], around.hops[near]))[:DRAWN_NODES]]
    nodes, hops, influence = (values[drawn] for values in around)
    linked = data.graph.propagation[nodes][:, nodes].toarray() > 0
    points = _rings(hops, linked)

    figure, (axes,) = charts.panels(height=5)
    axes.add_collection(LineCollection(list(points[np.argwhere(np.triu(linked, 1))]), colors="#c8c8c8", zorder=0))
    labels = data.labels[nodes]
    colours = {c: "#bbbbbb" if c == UNLABELLED else charts.colour(c, data.num_classes) for c in np.unique(labels)}
    sizes = 14 + 900 * influence / influence.max()
    rims = np.where(hops == 0, "black", "white").tolist()
    axes.scatter(
        points[:, 0], points[:, 1], sizes, color=[colours[label] for label in labels], edgecolors=rims, linewidths=1.2
    )
    axes.set(aspect="equal", xlim=(-2.3, 2.3), ylim=(-2.3, 2.3))
    axes.set_axis_off()
    handles = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours.values()]
    charts.legend(figure, handles, ["unlabelled" if c == UNLABELLED else data.class_names[c] for c in colours])
    caption = (
        f"Node {data.node_ids[node]} is in the middle, with {len(nodes) - 1} of its {len(near) - 1} "
        "neighbours within two hops. "
        "Colour is the true class; area grows with the product of attention along all paths to the centre."
    )
    return Chart("neighbourhood", f"The neighbourhood of node {data.node_ids[node]}", caption, figure)


def _rings(hops: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Points on a ring for each hop. Each neighbour gets a sector that is as wide as its offspring need."""
    inner, outer = np.flatnonzero(hops == 1), np.flatnonzero(hops == 2)
    parents = np.array([inner[linked[index, inner].argmax()] for index in outer], int)
    angles, used = np.zeros(len(hops)), 0
    for parent in inner:
        children = outer[parents == parent]
        room = len(children) + 3
        angles[parent] = used + room / 2
        angles[children] = used + 2 + np.arange(len(children))
        used += room
    angles *= 2 * np.pi / max(used, 1)
    return hops[:, None] * np.c_[np.cos(angles), np.sin(angles)]
