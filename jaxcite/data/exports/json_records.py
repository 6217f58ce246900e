"""OpenAlex's and Semantic Scholar's JSON or JSON Lines, as a table of the few fields that count."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from jaxcite.data.exports.formats import OPENALEX, SEMANTIC_SCHOLAR
from jaxcite.data.tables import names
from jaxcite.data.tables.formats import text_lines
from jaxcite.data.tables.source import Format
from jaxcite.data.tables.table_file import TableFile, stripped
from jaxcite.errors import InputError, quoted

SUFFIXES = tuple(suffix + packed for suffix in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz"))
RECORDS_AT_ONCE = 2000
WRAPPERS = ("results", "data", "citingPaper", "citedPaper")
INVERTED_INDEX, PLACES_OF_WORD = "abstract_inverted_index", r":\s*\[[\d,\s]*\]"
OPENALEX_KEYS = ("referenced_works", INVERTED_INDEX, "publication_year")
SIGNATURE = rf'"(paperId|{"|".join(OPENALEX_KEYS)})"\s*:'


def read_records(path: Path, wanted: Sequence[str]) -> tuple[TableFile, Format | None]:
    """The fields that the format knows, and those `wanted`. Of other records, every field at the top."""
    records, batches, places, known = _records(path), list[pl.DataFrame](), list[str](), None
    while batch := list(itertools.islice(records, RECORDS_AT_ONCE)):
        if not batches:
            known = next(filter(None, (_format_of(record) for _, record in batch)), None)
        fields = _fields(known, [record for _, record in batch], wanted)
        columns = {field: [_encodable(_cell(record, field)) for _, record in batch] for field in fields}
        batches.append(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
        places += [place for place, _ in batch]
    if not batches:
        raise InputError(f"{path} holds no records.")
    cells = pl.concat(batches, how="diagonal").select(stripped(pl.all()))
    present = {column.name: column for column in cells if column.count()}
    return TableFile(str(path), pl.DataFrame(present), True, places.__getitem__), known


def _records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each record with its place. A file is one document, or one on each line; and each may be a page of records."""
    lines = ((number, line) for number, line in enumerate(text_lines(path), 1) if line.strip())
    for index, (number, line) in enumerate(lines):
        try:
            try:
                document = json.loads(line)
            except json.JSONDecodeError:
                if index:
                    raise
                document, number = json.loads("".join(text_lines(path))), 0
        except (json.JSONDecodeError, RecursionError) as error:
            place = number if index else getattr(error, "lineno", 1)
            raise InputError(
                f"{path}, line {place}: this is not JSON, or is cut short ({getattr(error, 'msg', '')})."
            ) from None
        page = _unwrapped(document)
        if not all(isinstance(record, dict | None) for record in page):
            raise InputError(f"{path}, line {number or 1}: expected records of papers, not {quoted(line.strip())}.")
        for position, record in enumerate(page, 1):
            if record:  # Semantic Scholar answers null for a paper that it does not know.
                yield f"line {number}" if record is document and number else f"record {position}", record
        if not number:
            return


def _unwrapped(document: Any) -> list[Any]:
    """The records in a page of results, in a list of such pages, or in Semantic Scholar's wrappers of citations."""
    if isinstance(document, list):
        return [record for item in document for record in _unwrapped(item)]
    if isinstance(document, dict) and "id" not in document:
        return next((_unwrapped(document[key]) for key in WRAPPERS if key in document), [document])
    return [document]


def _format_of(record: dict[str, Any]) -> Format | None:
    if "paperId" in record:
        return SEMANTIC_SCHOLAR
    return OPENALEX if record.keys() & OPENALEX_KEYS else None


def _fields(known: Format | None, records: list[dict[str, Any]], wanted: Sequence[str]) -> list[str]:
    if known is None:
        return list(dict.fromkeys([*(key for record in records for key in record), *wanted]))
    roles = known.id, known.doi, known.title, known.text, known.year, known.references, known.cited_by
    return list(dict.fromkeys([*itertools.chain(*roles), *names.LABEL[:-2], names.SPLIT[0], *wanted]))


def _cell(record: dict[str, Any], field: str) -> str | None:
    if field == "abstract" and (index := record.get(INVERTED_INDEX)):
        index = index.get("InvertedIndex", index) if isinstance(index, dict) else index
        if isinstance(index, dict) and all(isinstance(at, list) for at in index.values()):
            return " ".join([word if len(at) == 1 else " ".join([word] * len(at)) for word, at in index.items() if at])
        return re.sub(PLACES_OF_WORD, " ", str(index))
    value = record[field] if field in record else _at(record, field.split("."))
    if isinstance(value, list):
        return "; ".join(filter(None, map(_text, value)))
    return _text(value)


def _encodable(text: str | None) -> str | None:
    """JSON can hold half of a character, as where a title was cut short within one."""
    return text if text is None or text.isascii() else text.encode(errors="replace").decode()


def _at(value: Any, path: Sequence[str]) -> Any:
    """A path goes through a list to the same field of each of its items."""
    for place, key in enumerate(path):
        if isinstance(value, list):
            return list(dict.fromkeys(_text(_at(item, path[place:])) for item in value))
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any) -> str | None:
    """A paper among references is its id or, without one, its DOI or its title."""
    if isinstance(value, dict):
        found = (_at(value, path) for path in (["paperId"], ["id"], ["externalIds", "DOI"], ["doi"], ["title"]))
        return next((str(each).replace("; ", ", ") for each in found if each), None)
    return None if value is None else str(value)
