"""Generated papers with titles and a few labels, to try `classify` on without an export of one's own."""

import dataclasses
from typing import Any

import numpy as np

from jaxcite.data.dataset import Dataset
from jaxcite.data.synthetic import synthetic
from jaxcite.data.tables.assembly import from_frames

PAPERS, LABELLED, WORDS_A_TITLE = 1500, 150, 5
TOPICS = {
    "Astronomy": "galaxy quasar nebula comet orbit telescope redshift pulsar supernova exoplanet stellar spectra",
    "Botany": "leaf root pollen seed orchid moss canopy flowering chlorophyll grafting fern xylem",
    "Economics": "price trade tariff wage auction credit inflation market labour taxation monopoly savings",
    "Geology": "basalt fault sediment magma erosion glacier fossil mantle quartz volcano tectonic aquifer",
    "Linguistics": "vowel syntax dialect lexicon prosody grammar corpus bilingual phoneme creole pronoun idiom",
}


def synthetic_papers(name: str, **columns: Any) -> Dataset:
    """`synthetic`'s graph, whose words are spelt out. `columns` are `from_frames`'s."""
    # There, the words belong to the classes in turn.
    vocabulary = np.array([words.split() for words in TOPICS.values()]).T.ravel()
    drawn = synthetic(
        nodes=PAPERS, features=len(vocabulary), classes=len(TOPICS), words=WORDS_A_TITLE, signal=0.7, off_topic=0.2
    )
    rng, ids, names = np.random.default_rng(0), np.array([f"P{index}" for index in range(PAPERS)]), list(TOPICS)
    rows: Any = drawn.features
    nodes = {
        "id": ids,
        "label": [names[label] if index < LABELLED else None for index, label in enumerate(drawn.labels)],
        "title": [" ".join(rng.permutation(vocabulary[own])).capitalize() for own in rows.tolil().rows],
    }
    citing = drawn.graph.senders > drawn.graph.receivers
    edges = {"source": ids[drawn.graph.senders[citing]], "target": ids[drawn.graph.receivers[citing]]}
    return dataclasses.replace(from_frames(nodes, edges, name=name, **columns), synthetic=True)
