"""Opening a table in any of the formats that are read."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import polars as pl

from jaxcite.data.tables.delimited import parse_delimited
from jaxcite.data.tables.table_file import TableFile, table_from_frame
from jaxcite.errors import InputError
from jaxcite.outputs import protect_input

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".xlsx")
MAX_BYTES = 4 * 2**30
BYTES_AT_ONCE = 2**22


def read_table(
    path: Path, known_columns: Collection[str], is_data: Callable[[list[str]], bool] | None = None
) -> TableFile:
    """Read delimited text, perhaps gzipped; the first sheet of an xlsx file; or Parquet.

    The header is the first row that names one of `known_columns`. Without such a row the table starts at
    its first full row, which is a header unless it holds a number or `is_data` says otherwise.
    """
    protect_input(path)
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    try:
        if path.suffix.lower() == ".parquet":
            scan = pl.scan_parquet(path, glob=False)
            if scan.select(pl.len()).collect().item() * len(scan.collect_schema()) > MAX_BYTES // 2:
                raise InputError(f"{path} is over the limit of {MAX_BYTES // 2:,} cells.")
            return table_from_frame(str(path), scan.collect())
        text = _read_sheet(path) if path.suffix.lower() == ".xlsx" else _read_text(path)
    except (pl.exceptions.PolarsError, gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or is not what its suffix says: {error}") from None
    return parse_delimited(path, text, known_columns, is_data or (lambda row: False))


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is over the limit of {MAX_BYTES // 2**30} GiB.")


def _read_sheet(path: Path) -> str:
    """The sheet as delimited text, with a line for each row, so that it takes the same way as any other."""
    import fastexcel

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise _too_large(path)
    kinds: Any = "string", "float"
    try:
        book = fastexcel.read_excel(path)
        text, numbers = (book.load_sheet(0, header_row=None, skip_rows=0, dtypes=kind).to_polars() for kind in kinds)
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    # As text, a number comes rounded to nine decimals. Where that has changed it, take the number itself.
    exact = [
        shown.zip_with((shown.cast(pl.Float64, strict=False) == number).fill_null(True), number.cast(pl.String))
        for shown, number in zip(text, numbers, strict=True)
    ]
    return pl.DataFrame(exact).write_csv(include_header=False, separator="\t")


def _read_text(path: Path) -> str:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        # A packed file is measured before any of it is kept, since its own size says nothing.
        while isinstance(file, gzip.GzipFile) and file.read(BYTES_AT_ONCE):
            if file.tell() > MAX_BYTES:
                raise _too_large(path)
        file.seek(0)
        content = file.read()
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the text's encoding is not UTF-8. Save it as 'CSV UTF-8'.") from None
