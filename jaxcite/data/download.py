"""Finding the Planetoid files, or fetching them on first use."""

import hashlib
import os
from importlib import resources
from pathlib import Path

from jaxcite.cache import cache_folder
from jaxcite.errors import InputError

UPSTREAM = "https://raw.githubusercontent.com/kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data/"
TIMEOUT_SECONDS = 10


def checksums(name: str) -> dict[str, str]:
    """The SHA-256 of each file of one data set."""
    lines = resources.files(__package__).joinpath("planetoid.sha256").read_text().splitlines()
    return {file: digest for digest, file in map(str.split, lines) if file.startswith(f"ind.{name}.")}


def planetoid_files(name: str) -> dict[str, bytes]:
    """The verified contents of a data set's files, from `JAXCITE_DATA` or else the user's cache."""
    chosen = os.environ.get("JAXCITE_DATA")
    folder = Path(chosen).expanduser() if chosen else cache_folder("planetoid")
    expected = checksums(name)
    contents = {}
    for file, digest in expected.items():
        path = folder / file
        if path.is_file():
            contents[file] = path.read_bytes()
            if hashlib.sha256(contents[file]).hexdigest() == digest:
                continue
            if chosen:  # The folder is the user's, so what is in it is not ours to replace.
                raise InputError(
                    f"{path} is not the Planetoid file of that name: its checksum differs. It may be cut "
                    "short, a web page or a Git LFS pointer. Delete it, and it is downloaded again."
                )
            path.unlink()
        _download(file, folder, expected)
        contents[file] = path.read_bytes()
    return contents


def _download(file: str, folder: Path, expected: dict[str, str]) -> None:
    import pooch

    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        pooch.retrieve(UPSTREAM + file, f"sha256:{expected[file]}", file, folder, downloader=downloader)
    except (OSError, ValueError) as error:
        # pooch raises ValueError for a wrong checksum, and has deleted the download by then.
        cause = "what arrived has the wrong checksum" if type(error) is ValueError else type(error).__name__
        missing = ", ".join(name for name in expected if not (folder / name).is_file())
        raise InputError(
            f"Could not download {file} into {folder} ({cause}). Put {missing} from {UPSTREAM} into that "
            "folder, or set JAXCITE_DATA to a folder that holds them. `synthetic` needs no download."
        ) from error
