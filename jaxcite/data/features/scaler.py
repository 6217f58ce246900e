"""A scaling that has been fitted to some nodes, as a list of steps. It is plain arrays, which a run saves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

type Matrix = sp.csr_array | Float[np.ndarray, "nodes features"]

COLUMNS_AT_ONCE = 64  # Of a sparse matrix, so that little of it is dense at any time.


@dataclass(frozen=True, eq=False)
class Multiply:
    factors: Float[np.ndarray, " features"]

    def __call__(self, x: Matrix) -> Matrix:
        if isinstance(x, np.ndarray):
            return x * self.factors
        return _with_values(x, x.data * self.factors[x.indices])


@dataclass(frozen=True, eq=False)
class UnitRows:
    """Divides some columns by their norm, row by row. Where they are all zero they stay so."""

    columns: Int[np.ndarray, " columns"]
    order: Int[np.ndarray, ""]

    def __call__(self, x: Matrix) -> Matrix:
        order, chosen = int(self.order), np.isin(np.arange(x.shape[1]), self.columns)
        part = x if chosen.all() else x[:, self.columns]
        norms = (abs(part).astype(np.float64) ** order).sum(axis=1) ** (1 / order)
        norms[norms == 0] = 1
        if isinstance(x, np.ndarray):
            return np.divide(x, norms[:, None], out=x.copy(), where=chosen)
        return _with_values(x, x.data / np.where(chosen[x.indices], np.repeat(norms, np.diff(x.indptr)), 1))


@dataclass(frozen=True, eq=False)
class Standardise:
    columns: Int[np.ndarray, " columns"]
    centre: Float[np.ndarray, " columns"]
    spread: Float[np.ndarray, " columns"]

    def __call__(self, x: Matrix) -> Matrix:
        return _map_columns(x, self.columns, lambda values, some: (values - self.centre[some]) / self.spread[some])


@dataclass(frozen=True, eq=False)
class Interpolate:
    """Maps each column's `knots` to its `levels`: linearly between them, and to the last level beyond them."""

    columns: Int[np.ndarray, " columns"]
    knots: Float[np.ndarray, "columns knots"]
    levels: Float[np.ndarray, "columns knots"]

    def __call__(self, x: Matrix) -> Matrix:
        def mapped(values: np.ndarray, some: slice) -> np.ndarray:
            columns = zip(values.T, self.knots[some], self.levels[some], strict=True)
            return np.column_stack([np.interp(*column).astype(np.float32) for column in columns])

        return _map_columns(x, self.columns, mapped)


@dataclass(frozen=True, eq=False)
class Exceed:
    """1 where a value's size is above `threshold`, and 0 elsewhere."""

    threshold: Float[np.ndarray, ""]

    def __call__(self, x: Matrix) -> Matrix:
        return (abs(x) > float(self.threshold)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Select:
    """Keeps some columns, and adds empty ones up to `width`."""

    columns: Int[np.ndarray, " columns"]
    width: Int[np.ndarray, ""]

    def __call__(self, x: Matrix) -> Matrix:
        kept = x[:, self.columns]
        if isinstance(kept, np.ndarray):
            return np.pad(kept, ((0, 0), (0, int(self.width) - kept.shape[1])))
        return sp.csr_array((kept.data, kept.indices, kept.indptr), (x.shape[0], int(self.width))).sorted_indices()


Step = Multiply | UnitRows | Standardise | Interpolate | Exceed | Select
STEPS: dict[str, Any] = {kind.__name__: kind for kind in (Multiply, UnitRows, Standardise, Interpolate, Exceed, Select)}


@dataclass(frozen=True, eq=False)
class Scaler:
    """
    Attributes:
        fill: What a blank cell stands for, in each of the table's numeric columns.
    """

    fill: Float[np.ndarray, " numeric"]
    steps: tuple[Step, ...]

    def __call__(self, features: Matrix, blanks: Mapping[int, Sequence[int]]) -> Matrix:
        """`blanks` has the rows of each feature whose cells were blank."""
        x = fill_blanks(features, blanks, self.fill)
        for step in self.steps:
            x = step(x)
        return x

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"fill": self.fill} | {
            f"{index}/{type(step).__name__}/{name}": array
            for index, step in enumerate(self.steps)
            for name, array in vars(step).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        steps: dict[tuple[int, str], dict[str, np.ndarray]] = {}
        for path in arrays.keys() - {"fill"}:
            index, kind, name = path.split("/")
            steps.setdefault((int(index), kind), {})[name] = arrays[path]
        return cls(arrays["fill"], tuple(STEPS[kind](**steps[index, kind]) for index, kind in sorted(steps)))


def fill_blanks(x: Matrix, blanks: Mapping[int, Sequence[int]], fill: Float[np.ndarray, " numeric"]) -> Matrix:
    if not blanks:
        return x
    columns = np.array(sorted(blanks))

    def filled(values: np.ndarray, some: slice) -> np.ndarray:
        for place, column in enumerate(columns[some].tolist()):
            values[blanks[column], place] = fill[column]
        return values

    return _map_columns(x.copy(), columns, filled)


def dense(x: Matrix) -> Float[np.ndarray, "nodes features"]:
    return x if isinstance(x, np.ndarray) else x.toarray()


def _with_values(x: sp.csr_array, values: Float[np.ndarray, " stored"]) -> sp.csr_array:
    return sp.csr_array((values.astype(np.float32), x.indices, x.indptr), x.shape)


def _map_columns(x: Matrix, columns: Int[np.ndarray, " columns"], change: Callable[[np.ndarray, slice], Any]) -> Matrix:
    """`x` with `change(values, some)` in place of the values of `columns[some]`, which are in rising order."""
    if isinstance(x, np.ndarray):
        if len(columns) == x.shape[1]:
            return change(x, slice(None))
        changed = x.copy()
        changed[:, columns] = change(x[:, columns], slice(None))
        return changed
    by_column, others = x.tocsc(), np.setdiff1d(np.arange(x.shape[1]), columns)
    groups = (slice(start, start + COLUMNS_AT_ONCE) for start in range(0, len(columns), COLUMNS_AT_ONCE))
    blocks = [sp.csc_array(change(by_column[:, columns[some]].toarray(), some)) for some in groups]
    joined = sp.hstack([*blocks, by_column[:, others]], "csc", np.float32)
    return sp.csr_array(joined[:, np.argsort(np.r_[columns, others])])
