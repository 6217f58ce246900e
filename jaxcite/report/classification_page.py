"""The report of `classify`, for a reader who wants papers sorted: the conclusion first, and the methods last."""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
from jaxtyping import Int

from jaxcite.data.split import UNLABELLED
from jaxcite.report.frame import framed
from jaxcite.report.topic_map import topic_map
from jaxcite.results.classified.classification import Classification
from jaxcite.results.classified.pooling import SURROUNDINGS
from jaxcite.results.classified.quality import CONFIDENCES
from jaxcite.results.classified.review import NEXT, SUSPECT, ToReview
from jaxcite.table import Number, Table, percent

EXAMPLES, TO_REVIEW = 3, 10
ENOUGH_TO_CHECK = 20


def classification_page(found: Classification) -> str:
    data = found.data
    classes = np.where(data.labels == UNLABELLED, found.predictions.classes, data.labels)
    sections = {
        "": _conclusion(found),
        "The data": _data(found),
        "The classes": _classes(found),
        "A map of the papers": iter([topic_map(found, classes)]),
        "Examples": _examples(found, classes),
        "What to look at next": _review(found),
        "Methods": _methods(found),
    }
    bodies = {title: "\n".join(parts) for title, parts in sections.items()}
    parts = (f"<h2>{title}</h2>\n{body}" if title else body for title, body in bodies.items() if body)
    return framed(f"The papers of {data.title}, by class", "\n".join(parts))


def _conclusion(found: Classification) -> Iterator[str]:
    quality, accuracy, gain = found.quality, found.quality.accuracy, found.quality.gain_from_graph
    labels, classes = len(quality.labels), found.data.num_classes
    done = (
        f"{quality.unlabelled:,} papers were sorted into {classes} classes, from your {labels:,} labels."
        if quality.unlabelled
        else f"All {labels:,} papers have a label already, so the figures are for further papers like them."
    )
    low, high = np.floor(100 * accuracy.low), np.ceil(100 * accuracy.high)
    yield (
        f'<p class="conclusion">{done} <b>Expect about {100 * accuracy.value:.0f} in 100 to be right</b>, and most '
        f"likely between {low:.0f} and {high:.0f}. Giving every paper the commonest class would get "
        f"{100 * quality.majority_rate:.0f} right.</p>"
    )
    sure, level = quality.probabilities.max(axis=1) >= CONFIDENCES[0], f"{CONFIDENCES[0]:.0%}"
    if sure.sum() >= ENOUGH_TO_CHECK and quality.unlabelled:
        count = (found.predictions.confidence[found.data.labels == UNLABELLED] >= CONFIDENCES[0]).sum()
        right = (quality.predicted == quality.labels)[sure].mean()
        yield _text(
            f"{count:,} predictions have a confidence of {level} or more. In checks, {right:.0%} of such were right."
        )
    if found.data.graph.num_edges:
        alone = f"Without the citations, about {100 * quality.accuracy_without_graph.value:.0f} in 100 would be right."
        yield _text(f"{alone} {'They clearly help.' if gain.low > 0 else 'They cannot be shown to help.'}")
    yield _text(
        "These figures hold if the papers that you labelled are a fair sample of all. If you labelled the clear cases, "
        "expect less. A paper that belongs to none of the classes is given one all the same."
    )
    yield from (f'<p class="note">{escape(note)}</p>' for note in found.notes)


def _data(found: Classification) -> Iterator[str]:
    data = found.data
    counts = {
        "Papers": data.num_nodes,
        "With a label": len(data.labelled),
        "Citation links among them": data.graph.num_edges,
        "Papers without such a link": int((data.graph.degrees == 0).sum()),
    }
    if data.encoding and data.encoding.text:
        counts["Papers without a word to go by"] = data.featureless
    yield Table(["", "count"], [[name, Number(f"{count:,}")] for name, count in counts.items()]).to_html()
    if data.encoding and not data.encoding.ids:
        encoded = ", and a pretrained encoder's embedding of the text" if len(found.views) > 1 else ""
        yield _text(f"What was read of each paper: {data.encoding.describe()}{encoded}.")


def _classes(found: Classification) -> Iterator[str]:
    yield _text(
        "Precision is the share of the papers put in a class that belong there. Recall is the share of a class's "
        f"papers that are found. Macro-F1 sums both up, with every class counting alike: {found.quality.macro_f1}."
    )
    yield found.class_table().to_html()
    yield _text("Confidence is meant as the chance that a prediction is right. This is how it held up on your labels:")
    yield found.confidence_table().to_html()


def _examples(found: Classification, classes: Int[np.ndarray, " nodes"]) -> Iterator[str]:
    data, confidence, ids = found.data, found.predictions.confidence, found.data.node_ids
    if found.quality.unlabelled:
        yield _text("For each class, its surest prediction, a middling one and its least sure.")
    for index, name in enumerate(data.class_names):
        nodes = np.flatnonzero((classes == index) & (data.labels == UNLABELLED))
        if nodes.size:
            ranked = nodes[np.argsort(-confidence[nodes], kind="stable")]
            shown = ranked[np.unique(np.linspace(0, len(nodes) - 1, EXAMPLES).astype(int))].tolist()
            items = "".join(
                f"<li><bdi>{escape(data.title_of(node) or ids[node])}</bdi> "
                f'<span class="key">{confidence[node]:.0%}</span></li>'
                for node in shown
            )
            yield f"<h4><bdi>{escape(name)}</bdi></h4><ul>{items}</ul>"


def _review(found: Classification) -> Iterator[str]:
    def first(rows: Sequence[ToReview], *columns: str) -> str:
        cells = [
            [row.title, row.id, *(getattr(row, each) for each in columns), percent(row.confidence, ".0f")]
            for row in rows[:TO_REVIEW]
        ]
        return Table(["title", "id", *columns, "confidence (%)"], cells).to_html()

    if suspects := [row for row in found.review if row.reason == SUSPECT]:
        yield _text(
            f"With their label hidden, {len(suspects):,} of your papers were given another class. Often the "
            "prediction is what is wrong, but a slip in labelling is likeliest among the first."
            " review.csv has them all."
        )
        yield first(suspects, "label", "predicted")
    if unsure := [row for row in found.review if row.reason == NEXT]:
        yield _text("Labelling these should help most: each is typical of papers that your labels cover poorly so far.")
        yield first(unsure, "predicted")


def _methods(found: Classification) -> Iterator[str]:
    yield _text(
        f"The labels were dealt into {found.quality.folds} folds. Each model below learned from all folds but one "
        "and predicted that one, in turn. Those predictions set the weights by which the models' log probabilities "
        "are added."
    )
    yield found.model_table().to_html()
    if found.data.graph.num_edges:
        yield _text("A second round adds what the classes of a paper's surroundings say, labelled or predicted.")
        weights = zip(SURROUNDINGS, found.ensemble.of_surroundings[:-1], strict=True)
        yield Table(["source", "weight"], [[name, Number(f"{weight:.2f}")] for name, weight in weights]).to_html()
    yield _text(
        "The estimates allow for that choice: each fold is judged by weights that were fitted on the other folds. The "
        "intervals are 95% ones. The predictions come from the same models, trained again on all labels. "
        f"Made by jaxcite {found.job['version']}."
    )


def _text(text: str) -> str:
    return f"<p>{escape(text)}</p>"
