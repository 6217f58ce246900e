"""Which of a folder's files has which role, as far as their names say."""

import re
from collections.abc import Sequence
from pathlib import Path

from jaxcite.data.exports import json_records
from jaxcite.data.tables import formats
from jaxcite.errors import InputError, some_of

TABLES = (*formats.SUFFIXES, *json_records.SUFFIXES)
# A word in a file's name says what it is. A file takes the first role that fits, so `node_features` are features.
WORDS = {
    "edges": ("edges", "edge", "edgelist", "links", "citations", "cites", "relationships", "references", "network"),
    "features": ("features", "feature", "feats", "feat", "embeddings"),
    "labels": ("labels", "label", "classes", "target", "targets"),
    "nodes": ("nodes", "node", "papers", "vertices", "articles", "documents", "works", "publications"),
}
NOT_DATA = ("readme", "license", "predictions", "review", "expected")
OWN_FILES = ("run.json", "search.json")
FLAGS = {"nodes": "--nodes-file", "edges": "--edges-file", "features": "--features-file", "labels": "--labels"}


def located(beside: Path, file: str) -> Path:
    """A file that a flag names, by its own path or by its name in the data's folder."""
    folder, path = beside if beside.is_dir() else beside.parent, Path(file).expanduser()
    found = next((each for each in (path, folder / path) if each.is_file()), None)
    if found is None:
        raise InputError(
            f"There is no file {file}. {folder} holds {some_of([each.name for each in files_of(folder)], 20)}."
        )
    return found


def named_outright(folder: Path, role: str, tables: Sequence[Path]) -> Path | None:
    endings = tuple(role + suffix for suffix in TABLES)
    found = [file for file in tables if file.name.lower().endswith(endings)]
    found = [file for file in found if file.name.lower() in endings] or found
    if len(found) > 1:
        raise unclear(folder, f"more than one table of {role}")
    return next(iter(found), None)


def by_words(folder: Path, tables: Sequence[Path], known: dict[str, Path]) -> dict[str, Path]:
    """The roles that are still open, for the files whose names make them plain."""
    roles = dict(known)
    for role in [role for role in WORDS if role not in known]:
        found = [file for file in tables if role_of(file) == role]
        if len(found) > 1:
            raise unclear(folder, f"more than one table of {role}")
        if found:
            roles[role] = found[0]
    nameless = [file for file in tables if role_of(file) is None]
    if len(nameless) == 1 and not ("nodes" in roles and "edges" in roles):  # It can only be what is lacking.
        roles["nodes" if "edges" in roles or not roles else "edges"] = nameless[0]
    if "nodes" not in roles and "labels" in roles and "labels" not in known and "features" in roles:
        roles["nodes"] = roles.pop("labels")
    return roles


def role_of(file: Path) -> str | None:
    words = set(words_of(file))
    if words & set(WORDS["features"]) and words & set(WORDS["labels"]):
        return "nodes"
    return next((role for role, usual in WORDS.items() if words & set(usual)), None)


def unclear(folder: Path, problem: str) -> InputError:
    listed = some_of([file.name for file in files_of(folder)], 20) or "nothing"
    return InputError(f"{folder} has {problem}. It holds {listed}. Name the files with {', '.join(FLAGS.values())}.")


def files_of(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith((".", "~$")))


def words_of(file: Path) -> list[str]:
    return re.findall(r"[^\W\d_]+", file.name.lower()) or [""]
