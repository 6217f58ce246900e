"""Finding an encoder's files: in a folder, in the Hugging Face cache or, if asked, on the hub."""

import hashlib
from pathlib import Path

from jaxcite.data.origin import TextEncoder
from jaxcite.errors import InputError

SETTINGS = ("tokenizer.json", "config.json", "sentence_bert_config.json", "1_Pooling/config.json")
WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")


def locate(name: str, revision: str | None, *, may_download: bool) -> tuple[Path, TextEncoder]:
    """The folder that holds the model, and what a saved run records of it."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        digest = hashlib.sha256()
        for file in (weights_in(folder), *(folder / each for each in SETTINGS if (folder / each).is_file())):
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return folder, TextEncoder(str(folder.resolve()), digest.hexdigest()[:40])
    if may_download and (folder.exists() or folder.is_absolute() or name.startswith(".")):
        raise InputError(f"The encoder {name} is not a folder.")
    folder = _from_hub(name, revision, may_download)
    return folder, TextEncoder(name, folder.name)  # The cache names a snapshot after its commit.


def weights_in(folder: Path) -> Path:
    found = next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
    if found is None or not (folder / SETTINGS[0]).is_file():
        raise InputError(f"{folder} is no text encoder: one has {SETTINGS[0]}, and one of {', '.join(WEIGHTS)}.")
    return found


def _from_hub(name: str, revision: str | None, may_download: bool) -> Path:
    from huggingface_hub import snapshot_download

    try:
        for weights in WEIGHTS:  # Many models come in several forms, and one is enough.
            wanted = [*SETTINGS, weights, f"{weights}_data"]
            folder = Path(
                snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=not may_download)
            )
            if any((folder / each).is_file() for each in WEIGHTS):
                break
            revision = folder.name
    except Exception as error:  # Its errors are those of whichever HTTP library its version uses.
        if not may_download:
            raise InputError(
                f"The encoder {name} is not on this machine. Name it with --encoder (encoder=) to download it, or to "
                "say which folder it is in now."
            ) from None
        raise InputError(
            f"The encoder {name!r} is no folder, and could not be had from the Hugging Face hub: {error}"
        ) from None
    return folder
