"""A data set with an encoder's embeddings in place of its words. Each text is encoded once, and then cached."""

import contextlib
import dataclasses
import hashlib
import importlib.util
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import scipy.sparse as sp
from jaxtyping import Float

from jaxcite.cache import cache_folder
from jaxcite.data.dataset import Dataset
from jaxcite.data.origin import TextEncoder
from jaxcite.data.pretrained.model_files import locate
from jaxcite.data.pretrained.network import Network
from jaxcite.errors import InputError
from jaxcite.files import write_atomically
from jaxcite.progress import progress_bar

TEXTS_AT_ONCE = 1000
LIBRARIES = ("huggingface_hub", "onnxruntime", "tokenizers")


def embedded(data: Dataset, name: str, *, progress: bool = True) -> Dataset:
    """With the encoder of that name on the hub, which is downloaded if need be, or in that folder."""
    _check_can_encode(data)
    return _with_embeddings(data, *locate(name, None, may_download=True), progress)


def embedded_like(data: Dataset, like: Dataset, name: str | None) -> Dataset:
    """With the very encoder that `like` had. It is downloaded, or looked for elsewhere, only if it is named again."""
    _check_can_encode(data)
    folder, used = encoder_of(like, name)
    return _with_embeddings(data, folder, used, progress=True)


def encoder_of(data: Dataset, name: str | None) -> tuple[Path, TextEncoder]:
    if (used := data.origin.encoder) is None:
        raise InputError(f"{data.title} was read without an encoder, so data for its model takes none.")
    _check_installed()
    folder, found = locate(
        name or used.name, used.revision if name in (None, used.name) else None, may_download=bool(name)
    )
    if found.revision != used.revision:
        raise InputError(f"The training data was encoded by {used}, and this is {found}.")
    return folder, used


def _check_can_encode(data: Dataset) -> None:
    if data.origin.encoder is not None:
        raise InputError(f"{data.title} has been encoded already.")
    if data.texts is None or data.encoding is None:
        raise InputError(f"{data.title} has no text for an encoder to read. --text-columns names a table's.")
    _check_installed()


def _check_installed() -> None:
    if not all(map(importlib.util.find_spec, LIBRARIES)):
        raise InputError("A text encoder needs the extra: pip install 'jaxcite[encoders]'")


def _with_embeddings(data: Dataset, folder: Path, encoder: TextEncoder, progress: bool) -> Dataset:
    read_as, x = data.encoding, data.features
    assert read_as is not None and data.texts is not None
    vectors = _cached_vectors(list(data.texts), folder, encoder, progress)
    names = [f"{encoder.revision[:8]}[{index}]" for index in range(vectors.shape[1])]
    numeric, before_words = len(read_as.numeric), read_as.width - len(read_as.vocabulary)
    blocks: list[Any] = [x[:, :numeric], vectors, x[:, numeric:before_words]]
    encoding = dataclasses.replace(
        read_as, numeric=read_as.numeric + names, vectors=read_as.vectors + names, text=[], vocabulary=[], idf=[]
    )
    notes = [*data.origin.notes, f"The text is encoded by {encoder}."]
    origin = dataclasses.replace(data.origin, encoding=encoding, read_as=read_as, encoder=encoder, notes=notes)
    features = sp.hstack(list(map(sp.csr_array, blocks)), "csr") if before_words else vectors
    return dataclasses.replace(data, features=features, origin=origin)


def _cached_vectors(
    texts: Sequence[str], folder: Path, encoder: TextEncoder, progress: bool
) -> Float[np.ndarray, "texts width"]:
    """The cache is by a text's hash, so a grown export encodes only what is new, and a killed one goes on."""
    cache = cache_folder("embeddings") / encoder.revision
    keys = [hashlib.sha256(each.encode()).digest() for each in texts]
    text_of = dict(zip(keys, texts, strict=True))
    vectors = _kept_before(cache, text_of.keys())
    # By length, so that those of one length, which are encoded together, are many.
    if waiting := sorted(text_of.keys() - vectors.keys(), key=lambda key: (len(text_of[key]), key)):
        network, characters = Network(folder), sum(len(text_of[key]) for key in waiting)
        with progress_bar(f"Encoding {len(waiting):,} texts", characters, enabled=progress) as advance:
            for start in range(0, len(waiting), TEXTS_AT_ONCE):
                some = waiting[start : start + TEXTS_AT_ONCE]
                found = network([text_of[key] for key in some])
                vectors.update(zip(some, found, strict=True))
                _keep(cache, some, found)
                advance(sum(len(text_of[key]) for key in some))
    return np.array([vectors[key] for key in keys])


def _kept_before(cache: Path, wanted: Container[bytes]) -> dict[bytes, Float[np.ndarray, " width"]]:
    vectors: dict[bytes, np.ndarray] = {}
    for file in sorted(cache.glob("*.safetensors")):
        with contextlib.suppress(safetensors.SafetensorError), safetensors.safe_open(file, "np") as saved:
            rows = {key: row for row, key in enumerate(map(bytes, saved.get_tensor("keys"))) if key in wanted}
            if rows:
                vectors.update(zip(rows, saved.get_tensor("vectors")[list(rows.values())], strict=True))
    return vectors


def _keep(cache: Path, keys: Sequence[bytes], vectors: Float[np.ndarray, "texts width"]) -> None:
    joined = b"".join(keys)
    content = safetensors.numpy.save(
        {"keys": np.frombuffer(joined, np.uint8).reshape(len(keys), -1), "vectors": vectors}
    )
    with contextlib.suppress(OSError):  # A read-only home costs time and nothing else.
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(cache / f"{hashlib.sha256(joined).hexdigest()[:16]}.safetensors", content)
