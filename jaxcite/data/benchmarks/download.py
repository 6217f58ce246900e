"""Finding a benchmark's files, or fetching them on first use."""

import hashlib
import os
import tempfile
from pathlib import Path

from jaxcite.cache import cache_folder
from jaxcite.data.benchmarks.registry import Benchmark
from jaxcite.errors import InputError
from jaxcite.files import write_atomically

TIMEOUT_SECONDS = 10
RETRIES = 2


def files_of(benchmark: Benchmark) -> dict[str, bytes]:
    """The verified contents of its files, from `JAXCITE_DATA` or else the user's cache."""
    chosen = os.environ.get("JAXCITE_DATA")
    folder = Path(chosen).expanduser() if chosen else cache_folder(benchmark.source)
    contents = {}
    for file, digest in benchmark.checksums.items():
        path = folder / file
        if path.is_file():
            contents[file] = path.read_bytes()
            if hashlib.sha256(contents[file]).hexdigest() == digest:
                continue
            if chosen:  # The folder is the user's, so what is in it is not ours to replace.
                raise InputError(
                    f"{path} is not {benchmark.name}'s file of that name: its checksum differs. It may be cut "
                    "short, a web page or a Git LFS pointer. Delete it, and it is downloaded again."
                )
            path.unlink()
        contents[file] = _download(benchmark, file, folder)
    return contents


def _download(benchmark: Benchmark, file: str, folder: Path) -> bytes:
    import pooch

    try:
        folder.mkdir(parents=True, exist_ok=True)
        # pooch's own file is for its owner alone, and a shared folder's must be as readable as any new file.
        with tempfile.TemporaryDirectory() as scratch:
            fetcher = pooch.Pooch(Path(scratch), benchmark.url, benchmark.checksums, retry_if_failed=RETRIES)
            content = Path(fetcher.fetch(file, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS))).read_bytes()
        write_atomically(folder / file, content)
    except (OSError, ValueError) as error:
        missing = ", ".join(name for name in benchmark.checksums if not (folder / name).is_file())
        raise InputError(
            f"Could not download {file} into {folder} ({_cause(error)}). Put {missing} from {benchmark.url} into "
            "that folder, or set JAXCITE_DATA to a folder that holds them. `synthetic` needs no download."
        ) from error
    return content


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code} {response.reason}"
    return "what arrived has the wrong checksum" if type(error) is ValueError else type(error).__name__
