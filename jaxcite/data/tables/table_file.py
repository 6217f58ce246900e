"""A table whose ids stay text, and whose errors say where. It may come from a file or a data frame."""

import dataclasses
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from jaxcite.data.tables.faults import Faults
from jaxcite.errors import InputError, quoted, some_of
from jaxcite.table import FORMULA

NO_NUMBER = r"(?i)^(nan|#?n/?a|null|none)$"  # What programs write in a blank cell.


@dataclass(frozen=True)
class TableFile:
    """The rows below a table's header, stripped of stray spaces. Blank cells are null; blank rows are gone.

    Attributes:
        name: What messages call it.
        cells: Text, or numbers where the source has typed columns.
        has_header: If not, the columns are named 1, 2, …
        place: Where a row of `cells` is in the source, such as "line 7".
        semicolons: Whether they separate the cells, as they do where a point marks thousands.
        vector_parts: The columns that a column of vectors became.
    """

    name: str
    cells: pl.DataFrame
    has_header: bool
    place: Callable[[int], str]
    semicolons: bool = False
    vector_parts: frozenset[str] = frozenset()

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        return {_squashed(column): column for column in reversed(self.cells.columns)}

    @cached_property
    def _names(self) -> set[str]:
        return set(self.cells.columns)

    def find(self, names: Iterable[str]) -> str | None:
        """The column that has the earliest of `names`, in any letter case or spelling of spaces."""
        found = (name if name in self._names else self._by_plain_name.get(_squashed(name)) for name in names)
        return next((column for column in found if column is not None), None)

    def column(self, given: str | None, *usual: str | None) -> str | None:
        """The column that the user named, which must exist, or else the first with a `usual` name."""
        if given is None:
            return self.find(name for name in usual if name is not None)
        if (found := self.find([given])) is None:
            raise InputError(f"{self.name} has no column {given!r}. Its columns are {some_of(self.cells.columns, 30)}.")
        return found

    def columns_of(self, name: str) -> list[str]:
        """The column that the user named, or all that a column of vectors with that name became."""
        parts = [column for column in self.cells.columns if re.fullmatch(rf"{re.escape(name)}_\d+", column)]
        return parts if parts and self.find([name]) is None else [str(self.column(name))]

    def without(self, names: Iterable[str | None]) -> Self:
        dropped = set(names)
        kept = [column for column in self.cells if column.name not in dropped]
        return dataclasses.replace(self, cells=pl.DataFrame({column.name: column for column in kept}))

    def renamed(self, names: Iterable[str]) -> Self:
        return dataclasses.replace(self, cells=pl.DataFrame(dict(zip(names, self.cells, strict=True))), has_header=True)

    def at_rows(self, rows: Int[np.ndarray, " rows"]) -> Self:
        """Those rows, in that order. −1 gives a blank one."""
        index = pl.Series(rows).replace(-1, None)
        cells = pl.DataFrame({column.name: column.gather(index) for column in self.cells})
        return dataclasses.replace(self, cells=cells, place=lambda row: self.place(int(rows[row])))

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {problem}")

    def refuse_any(self, faulty: pl.Series, problem: str | Callable[[int], str]) -> None:
        """Refuse the table if any row is `faulty`, with the place of the first."""
        if len(rows := faulty.arg_true()):
            more = f" {len(rows) - 1:,} more rows are like it." if len(rows) > 1 else ""
            raise self.error(rows[0], (problem if isinstance(problem, str) else problem(rows[0])) + more)

    def text(self, name: str) -> pl.Series:
        """A column as it was typed, less the quote that kept a spreadsheet from running it."""
        column = self.cells[name]
        if column.dtype.is_float():  # A frame turns whole numbers into floats when some are missing.
            column = column.fill_nan(None)
            column = column.cast(pl.Int64) if (column % 1 == 0).all() else column
        return column.cast(pl.String).str.replace(f"^'({FORMULA})", "$1")

    def numbers(
        self, columns: list[str], dtype: type = np.float64, *, may_be_blank: bool = False
    ) -> Float[np.ndarray, "rows columns"]:
        """Columns of finite numbers, written with decimal points or with decimal commas. A blank is NaN."""
        cells, kind = self.cells[columns], pl.Float32 if dtype is np.float32 else pl.Float64
        values = cells.cast(kind, strict=False).to_numpy(order="c", writable=True)
        if self.semicolons or not np.isfinite(values).all():
            cells = cells.cast(pl.String)
            self._check_marks(cells)
            spelt = pl.all().str.replace(",", ".").str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
            values = cells.select(spelt).cast(kind, strict=False).to_numpy(order="c", writable=True)
        finite = np.isfinite(values)
        if may_be_blank and not finite.all():
            finite |= cells.select(pl.all().str.contains(NO_NUMBER).fill_null(True)).to_numpy()
        faults = Faults()
        for column in np.flatnonzero(~finite.all(axis=0)).tolist():
            row, name = int(finite[:, column].argmin()), columns[column]
            found = "is blank" if cells[row, column] is None else f"holds {quoted(cells[row, column])}"
            advice = " --text-columns reads it as text, and --ignore-columns leaves it out." if may_be_blank else ""
            faults.add(self.error(row, f"column {name!r} {found} where a finite number should be.{advice}"))
        faults.refuse_if_any()
        return values

    def _check_marks(self, cells: pl.DataFrame) -> None:
        def first(pattern: str, unless: str = "^$") -> tuple[int, str] | None:
            found = cells.select(pl.all().str.contains(pattern) & ~pl.all().str.contains(unless))
            places = np.argwhere(found.fill_null(False).to_numpy())[:1].tolist()
            return (places[0][0], cells[places[0][0], places[0][1]]) if places else None

        thousands = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
        if self.semicolons and (point := first(thousands)) and not first(r"\.", unless=thousands):
            raise self.error(
                point[0],
                f"the point in {quoted(point[1])} could mark decimals or thousands. Save it with commas between cells.",
            )
        with_comma = r"^[+-]?[\d.]*,\d"
        if comma := first(with_comma):
            row, value = comma
            if first(r"\d\.\d") or not first(with_comma, unless=r"^[+-]?[1-9]\d{0,2},\d{3}$"):
                raise self.error(
                    row,
                    f"the comma in {quoted(value)} could mark decimals or thousands. Write all numbers with a "
                    "decimal point and without thousands separators.",
                )


def plain_name(name: str) -> str:
    """In lower case with _ between words, which in camel case start at a capital."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold()).strip("_")


def _squashed(name: str) -> str:
    return plain_name(name).replace("_", "")


def stripped(cells: Any) -> Any:
    return cells.str.strip_chars().replace("", None)


def table_from_frame(name: str, frame: Any) -> TableFile:
    """A polars or pandas data frame, or a dict of columns. A column of vectors becomes several."""
    columns, vector_parts = [], set[str]()
    if any(getattr(getattr(frame, "index", None), "names", ())):  # pandas, with the ids as its index.
        frame = frame.reset_index()
    try:
        for key, values in (frame.to_dict() if isinstance(frame, pl.DataFrame) else frame).items():
            column = _series(str(key), values).alias(str(key))
            inner = getattr(column.dtype, "inner", pl.String)
            if column.dtype.is_nested() and (not inner.is_numeric() or (inner.is_integer() and _is_ragged(column))):
                columns.append(
                    pl.Series(column.name, [str(value) if value else None for value in column.to_list()], pl.String)
                )
            elif column.dtype.is_nested():
                if len({None if vector is None else len(vector) for vector in column}) > 1:
                    raise ValueError(f"the vectors in column {key!r} are not all there, or not all of one length")
                vectors = np.array(column.to_list(), np.float32)
                parts = [pl.Series(f"{key}_{index}", vectors[:, index]) for index in range(vectors.shape[1])]
                columns += parts
                vector_parts.update(part.name for part in parts)
            else:
                columns.append(column if column.dtype.is_numeric() else stripped(column.cast(pl.String)))
        cells = pl.DataFrame({column.name: column for column in columns})
    except (AttributeError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {name} as a table: {error}") from None
    return TableFile(name, cells, True, lambda row: f"row {row + 1}", vector_parts=frozenset(vector_parts))


def _is_ragged(lists: pl.Series) -> bool:
    """Whole numbers that differ in count from node to node are ids or indices, and no vector."""
    return lists.dtype == pl.List and lists.list.len().n_unique() > 1


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "isna"):  # pandas has several ways to say that a value is missing.
        values = values.astype(object).where(~values.isna(), None)
    return pl.Series(name, [np.asarray(v).tolist() if hasattr(v, "shape") else v for v in values], strict=False)
