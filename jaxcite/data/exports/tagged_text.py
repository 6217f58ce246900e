"""Web of Science's plain text: records from PT to ER, a two-letter tag a line, continued on indented lines."""

from pathlib import Path

import polars as pl

from jaxcite.data.tables.formats import text_lines
from jaxcite.data.tables.table_file import TableFile
from jaxcite.errors import InputError

SIGNATURE = r"\ufeff?FN .*\s+VR "
AROUND_RECORDS = ("FN", "VR", "EF")
AN_ITEM_A_LINE = ("CR", "AU", "AF", "C1")


def read_tagged(path: Path) -> TableFile:
    records: list[dict[str, str]] = []
    starts, record, tag = list[int](), dict[str, str](), ""
    for number, line in enumerate(text_lines(path), 1):
        head, value = line.removeprefix("\ufeff")[:2], line.removeprefix("\ufeff")[3:].strip()
        if head == "ER":
            records.append(record)
            record = {}
        elif head.isspace() and value and tag in record:
            record[tag] += ("; " if tag in AN_ITEM_A_LINE else " ") + value
        elif head.strip() and head not in AROUND_RECORDS:
            if len(starts) == len(records):
                starts.append(number)
            record[tag := head] = value
    if record:
        raise InputError(
            f"{path}, line {starts[-1]}: this record has no ER, so the file was cut short. Export it again."
        )
    tags = dict.fromkeys(tag for each in records for tag in each)
    cells = pl.DataFrame(
        {tag: [each.get(tag) or None for each in records] for tag in tags}, dict.fromkeys(tags, pl.String)
    )
    return TableFile(str(path), cells, True, lambda row: f"line {starts[row]}")
