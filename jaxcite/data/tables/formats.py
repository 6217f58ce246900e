"""Opening a table in any of the formats that are read."""

import contextlib
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from jaxcite.data.tables.delimited import parse_delimited
from jaxcite.data.tables.table_file import TableFile, table_from_frame
from jaxcite.errors import InputError
from jaxcite.outputs import protect_input

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".parquet.gzip", ".xlsx")
MAX_BYTES = 4 * 2**30
BYTES_AT_ONCE = 2**22
FIRST_BYTES = 2**16
BAD_PACKING = (gzip.BadGzipFile, EOFError, zlib.error)


def read_table(
    path: Path, known_columns: Collection[str], is_data: Callable[[list[str]], bool] | None = None
) -> TableFile:
    """Read delimited text, perhaps gzipped; the first sheet of an xlsx file; or Parquet.

    The header is the first row that names one of `known_columns`. Without such a row the table starts at
    its first full row, which is a header unless it holds a number or `is_data` says otherwise.
    """
    try:
        if ".parquet" in map(str.lower, path.suffixes[-2:]):
            check_size(path)
            scan = pl.scan_parquet(path, glob=False)
            if scan.select(pl.len()).collect().item() * len(scan.collect_schema()) > MAX_BYTES // 2:
                raise InputError(f"{path} is over the limit of {MAX_BYTES // 2:,} cells.")
            return table_from_frame(str(path), scan.collect())
        text = _read_sheet(path) if path.suffix.lower() == ".xlsx" else read_text(path)
    except (pl.exceptions.PolarsError, zipfile.BadZipFile) as error:
        raise _damaged(path, error) from None
    return parse_delimited(path, text, known_columns, is_data or (lambda row: False))


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is over the limit of {MAX_BYTES // 2**30} GiB.")


def _read_sheet(path: Path) -> str:
    """The sheet as delimited text, with a line for each row, so that it takes the same way as any other."""
    import fastexcel

    check_size(path)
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


def check_size(path: Path) -> None:
    """Take a file as an input, unless it is past the limit. A packed one is measured before any of it is kept."""
    protect_input(path)
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    try:
        with _opened(path) as file:
            while isinstance(file, gzip.GzipFile) and file.read(BYTES_AT_ONCE):
                if file.tell() > MAX_BYTES:
                    raise _too_large(path)
    except BAD_PACKING as error:
        raise _damaged(path, error) from None


def text_lines(path: Path) -> Iterator[str]:
    check_size(path)
    with io.TextIOWrapper(_opened(path), encoding="utf-8-sig") as file:
        try:
            yield from file
        except UnicodeDecodeError:
            raise _not_utf_8(path) from None


def read_text(path: Path) -> str:
    return "".join(text_lines(path))


def first_text(path: Path) -> str:
    """The start of a file, to tell its format by. Whatever is wrong with it is left for its reader to name."""
    with contextlib.suppress(*BAD_PACKING), _opened(path) as file:
        return file.read(FIRST_BYTES).decode(errors="replace")
    return ""


def _opened(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged, or is not what its suffix says: {error}")


def _not_utf_8(path: Path) -> InputError:
    with _opened(path) as file:
        lines = enumerate(file, 1)
        line = next((number for number, raw in lines if raw.decode(errors="replace").encode() != raw), 1)
    return InputError(
        f"{path}, line {line}: the text's encoding is not UTF-8. Save it as 'CSV UTF-8', or export it as UTF-8."
    )
