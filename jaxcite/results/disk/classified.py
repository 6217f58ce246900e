"""A saved classification, which is a saved run of another `kind`."""

from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxcite.data.features.scaler import Scaler
from jaxcite.jobs.models import build, field_values, model_class, model_name, plain
from jaxcite.results.classified.classification import Classification, Considered
from jaxcite.results.classified.ensemble import WORDS, Ensemble, Member
from jaxcite.results.classified.quality import Quality
from jaxcite.results.disk import storage
from jaxcite.results.disk.folder import CLASSIFICATION, RECORD, read_versioned, reading
from jaxcite.results.disk.storage import Arrays, prefixed, under
from jaxcite.results.predictions import Predictions


def write_classification(folder: Path, found: Classification) -> None:
    ensemble, quality = found.ensemble, found.quality
    arrays = {
        "prior": ensemble.prior,
        "of_members": ensemble.of_members,
        "of_surroundings": ensemble.of_surroundings,
        "probabilities": found.predictions.probabilities,
        "agreement": found.predictions.agreement,
        "held_out": quality.probabilities,
        "without_graph": quality.without_graph,
    }
    for name, data in found.views.items():
        arrays |= prefixed(f"data/{name}", storage.data_arrays(data))
        arrays |= prefixed(f"scalers/{name}", ensemble.scalers[name].to_arrays())
    for place, member in enumerate(ensemble.members):
        arrays |= prefixed(f"members/{place}", flatten_dict(member.weights, sep="/"))
    record = {
        "kind": CLASSIFICATION,
        "data": {name: storage.describe_data(data) for name, data in found.views.items()},
        "folds": quality.folds,
        "distinct": quality.distinct,
        "members": list(map(_described, ensemble.members)),
    }
    storage.write_folder(folder, arrays, record | found.to_dict())


def _described(member: Member) -> dict[str, Any]:
    if member.module is None:
        return {"view": member.view}
    return {"view": member.view, "model": model_name(member.module), "fields": plain(field_values(member.module))}


def read_classification(folder: Path) -> Classification:
    with reading(folder / RECORD):
        saved = read_versioned(folder / RECORD, storage.FORMAT_VERSION)
        name = Path(saved["arrays"]).name
    arrays = storage.read_arrays(folder / name)
    with reading(folder / RECORD):
        return _from_saved(saved, arrays)


def _from_saved(saved: dict[str, Any], arrays: Arrays) -> Classification:
    views = {name: storage.read_data(each, under(f"data/{name}", arrays)) for name, each in saved["data"].items()}
    data = views[WORDS]
    members = [
        Member(
            each["view"],
            build(model_class(each["model"]), data.num_classes, each["fields"]) if "model" in each else None,
            unflatten_dict(under(f"members/{place}", arrays), sep="/"),
        )
        for place, each in enumerate(saved["members"])
    ]
    scalers = {name: Scaler.from_arrays(under(f"scalers/{name}", arrays)) for name in views}
    labels: np.ndarray = data.labels[data.labelled]
    judged = arrays["held_out"], arrays["without_graph"], saved["folds"], saved["unlabelled"], saved["distinct"]
    return Classification(
        views,
        Ensemble(members, scalers, arrays["prior"], arrays["of_members"], arrays["of_surroundings"]),
        Predictions(data.node_ids, data.class_names, arrays["probabilities"], arrays["agreement"], 1.0, None),
        Quality(data.class_names, labels, *judged),
        [Considered(**each) for each in saved["models"]],
        saved["job"],
        saved["seconds"],
    )
