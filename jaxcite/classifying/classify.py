"""`classify`: from a data set with a few labels to predictions, and to the files that go with them."""

import dataclasses
import hashlib
import json
import sys
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxcite import memory
from jaxcite.classifying import networks, svm
from jaxcite.classifying.combination import combine
from jaxcite.classifying.folds import Folds, Tried
from jaxcite.classifying.portfolio import Candidate, candidates, usual_minutes
from jaxcite.data.dataset import Dataset
from jaxcite.data.load import DataLike, as_dataset, load_dataset
from jaxcite.data.pretrained.embedding import embedded
from jaxcite.errors import InputError, check_number, some_of
from jaxcite.outputs import check_output, write_output
from jaxcite.progress import progress_bar
from jaxcite.report.classification_page import classification_page
from jaxcite.results.classified import review
from jaxcite.results.classified.classification import Classification
from jaxcite.results.classified.ensemble import EMBEDDINGS, WORDS
from jaxcite.results.disk.checkpoint import Checkpoint
from jaxcite.results.disk.classified import read_classification, write_classification
from jaxcite.results.disk.folder import CLASSIFICATION

OUTPUTS = ("predictions.csv", "review.csv", "report.html")
MAX_MINUTES = 24 * 60
WORKING_COPIES = 24  # Of a nodes × classes array, while the models are combined.


def classify(
    data: DataLike,
    *,
    encoder: str | Path | None = None,
    minutes: float | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **reading: Any,
) -> Classification:
    """Give every node a class, with no model to choose, and say how far to trust that.

    Args:
        data: A data set, or a name or path for `load_dataset`.
        encoder: A pretrained text encoder, whose embeddings are weighed beside the words: its name on the Hugging
            Face hub, or a folder.
        minutes: About how long to train on two cores. By default at most 1 to 5, by the graph's size.
        out: A folder for `predictions.csv`, `review.csv`, `report.html` and the saved run. The same call resumes
            there after a kill.
        overwrite: Whether to replace another run in `out`, and files there that were edited.
        progress: Whether long work shows a progress bar on a terminal.
        **reading: `load_dataset`'s options, such as `labels`.
    """
    if jax.process_count() > 1:
        raise InputError("classify runs on the devices of one host, not under jax.distributed.")
    if minutes is not None:
        check_number("minutes", minutes, 0.01, MAX_MINUTES)
    if reading and isinstance(data, Dataset):
        raise InputError(f"A Dataset has been read already, and so takes no {some_of(list(reading))}.")
    start = time.perf_counter()
    dataset = load_dataset(data, **reading) if reading and isinstance(data, str | Path) else as_dataset(data)
    dataset.check_has_labels()
    folds, folder = Folds.of(dataset), None if out is None else Path(out)
    views = {WORDS: dataset}
    if encoder is not None:
        views[EMBEDDINGS] = embedded(dataset, str(encoder), progress=progress)
    minutes = float(minutes or usual_minutes(dataset))
    job = _job(views, minutes)

    checkpoint = None if folder is None else Checkpoint(folder, job, overwrite=overwrite)
    if checkpoint and checkpoint.finished:
        if progress:
            print(f"{folder} already holds this classification, so it was read and not made again.", file=sys.stderr)
        found = read_classification(checkpoint.folder)
    else:
        if folder:
            for name in OUTPUTS:
                check_output(folder / name, overwrite=overwrite)
        chosen = candidates(views, folds.number + 1, minutes)
        tried = _try_all(chosen, views, folds, checkpoint, progress)
        found = combine(chosen, tried, views, folds, job, start)
        if checkpoint:
            write_classification(checkpoint.folder, found)
            checkpoint.discard()
    if folder:
        texts = found.predictions.to_csv(), review.to_csv(found.review), classification_page(found)
        for name, text in zip(OUTPUTS, texts, strict=True):
            write_output(folder / name, text.encode(), overwrite=overwrite)
    return found


def _job(views: Mapping[str, Dataset], minutes: float) -> dict[str, Any]:
    data = views[WORDS]
    encoder = views.get(EMBEDDINGS, data).origin.encoder
    texts = hashlib.sha256()  # The features leave out stop words and rare ones, which an encoder and a reader see.
    for column in (data.titles, data.texts if encoder else None):
        texts.update(json.dumps(None if column is None else list(column)).encode())
    return {
        "kind": CLASSIFICATION,
        "data": data.fingerprint,
        "texts": texts.hexdigest()[:16],
        "encoder": encoder and dataclasses.asdict(encoder),
        "minutes": minutes,
        "version": version("jaxcite"),
    }


def _try_all(
    chosen: Sequence[Candidate],
    views: Mapping[str, Dataset],
    folds: Folds,
    checkpoint: Checkpoint | None,
    progress: bool,
) -> list[Tried]:
    data, runs = views[WORDS], folds.number + 1
    needed = 4 * data.num_nodes * data.num_classes * (runs * len(chosen) + WORKING_COPIES)
    memory.check_room("The models' predictions need", needed, memory.free_host_memory(), "Give fewer --minutes.")
    tried: dict[int, Tried] = {}
    if checkpoint:
        checkpoint.claim()
        for name, arrays in checkpoint.parts().items():
            tried[int(name.removeprefix("model-"))] = Tried(**unflatten_dict(arrays, sep="/"))
    groups: dict[tuple[str, str], list[int]] = {}
    for place, candidate in enumerate(chosen):
        if place not in tried:
            groups.setdefault((candidate.kind, candidate.view), []).append(place)

    def try_group(places: list[int], advance: Any) -> None:
        def keep(index: int, outcome: Tried) -> None:
            tried[places[index]] = outcome
            if checkpoint:
                checkpoint.add(f"model-{places[index]}", flatten_dict(outcome._asdict(), sep="/"))

        group = [chosen[place] for place in places]
        cross_validate = svm.cross_validate if group[0].network is None else networks.cross_validate
        cross_validate(group, views[group[0].view], folds, lambda gain: advance(gain * group[0].seconds), keep)

    total = runs * sum(chosen[place].seconds for places in groups.values() for place in places)
    with progress_bar(f"Trying {len(chosen)} models on {data.title}", total, enabled=progress) as advance:
        for places in groups.values():
            try_group(places, advance)
    return [tried[place] for place in range(len(chosen))]
