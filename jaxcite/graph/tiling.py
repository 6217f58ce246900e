"""Cutting sparse matrices into tiles, on the host."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Bool, Float, Int, Shaped, UInt32

from jaxcite.graph.channels import Channel
from jaxcite.graph.view import Edges, SparseFeatures, Tiles

SLOT_CHOICES = (2, 4, 6, 8, 12, 16)  # Each slot is a term of an unrolled sum, so more compile slowly.
TILE_OVERHEAD = 4  # Writing a tile and adding it to its row costs about as much as this many slots.


class Block(NamedTuple):
    """Part of a sparse matrix. Each of `entries` holds its own place among the whole matrix's stored values."""

    entries: sp.csr_array

    @classmethod
    def whole(cls, matrix: sp.csr_array) -> Self:
        places = np.arange(matrix.nnz, dtype=np.int32)
        return cls(sp.csr_array((places, matrix.indices, matrix.indptr), matrix.shape))

    def rows(self, rows: Int[np.ndarray, " rows"]) -> Self:
        return type(self)(self.entries[rows])

    def columns(self, columns: Int[np.ndarray, " columns"]) -> Self:
        return type(self)(self.entries[:, columns].sorted_indices())

    def lengths(self) -> tuple[Int[np.ndarray, " rows"], Int[np.ndarray, " columns"]]:
        """The entries in each row, and in each column."""
        return np.diff(self.entries.indptr), np.bincount(self.entries.indices, minlength=self.entries.shape[1])


class TileShape(NamedTuple):
    slots: int
    tiles: int

    @classmethod
    def fitting(cls, row_lengths: Iterable[Int[np.ndarray, " rows"]]) -> Self:
        """The cheapest shape that holds any one of several matrices, so that they share a compilation."""
        needed = np.max([[_tiles_of_rows(rows, slots).sum() for slots in SLOT_CHOICES] for rows in row_lengths], 0)
        best = np.argmin(needed * np.add(SLOT_CHOICES, TILE_OVERHEAD))
        return cls(SLOT_CHOICES[best], int(needed[best]))


class _Cut(NamedTuple):
    """The tiles of a matrix, before they have values."""

    row: UInt32[Any, " tiles"]
    column: UInt32[Any, "slots tiles"]
    entry: UInt32[Any, "slots tiles"]
    filled: Bool[np.ndarray, "slots tiles"]
    num_rows: int

    def in_slots(self, stored: Shaped[np.ndarray, "stored *rest"]) -> Shaped[Any, "slots tiles *rest"]:
        values = stored[self.entry] if len(stored) else np.zeros(self.entry.shape, stored.dtype)
        values[~self.filled] = 0
        return values

    def tiles(self, stored: Float[np.ndarray, " stored"]) -> Tiles:
        values = self.in_slots(stored).astype(np.float32, copy=False)
        return Tiles(self.row, self.column, values, self.entry, self.num_rows)


def tile_features(
    block: Block, values: Float[np.ndarray, " stored"], forward: TileShape, backward: TileShape | None
) -> SparseFeatures:
    transposed = None if backward is None else _cut(block.entries.T.tocsr(), backward).tiles(values)
    return SparseFeatures(_cut(block.entries, forward).tiles(values), transposed, block.entries.shape[1])


def tile_edges(block: Block, channels: Sequence[Channel], forward: TileShape, backward: TileShape | None) -> Edges:
    """The edges of the first channel, with the other channels as their directions."""
    cut = _cut(block.entries, forward)
    back, origin = None, None
    if backward is not None:
        back = _cut(block.entries.T.tocsr(), backward)
        slot_of_entry: Any = np.zeros(len(channels[0].value), np.uint32)
        slot_of_entry[cut.entry[cut.filled]] = np.flatnonzero(cut.filled)
        origin = slot_of_entry[back.entry]

    def edges(channel: Channel, directions: tuple[Edges, ...] = ()) -> Edges:
        return Edges(
            tiles=cut.tiles(channel.value),
            transposed=None if back is None else back.tiles(channel.value),
            num_columns=block.entries.shape[1],
            origin=origin,
            is_edge=cut.in_slots(channel.present),
            is_transposed_edge=None if back is None else back.in_slots(channel.present),
            weight=None if channel.weight is None else cut.in_slots(channel.weight),
            features=None if channel.features is None else cut.in_slots(channel.features),
            directions=directions,
        )

    return edges(channels[0], tuple(map(edges, channels[1:])))


def _tiles_of_rows(lengths: Int[np.ndarray, " rows"], slots: int) -> Int[np.ndarray, " rows"]:
    return np.maximum(-(-lengths // slots), 1)


def _cache_order(
    entries: sp.csr_array, first: Int[np.ndarray, " further"], rank: Int[np.ndarray, " further"]
) -> Int[np.ndarray, " further"]:
    """An order of the further tiles that brings together those that read the same columns, while those are cached."""
    rows, columns = entries.shape
    if len(first) < rows:  # The tiles of short rows span too many columns for any order to help.
        return np.arange(len(first))
    # With few columns, a tile's rank within its row says enough, and lets the rows rise.
    return np.argsort(rank if rows > columns else entries.indices[first], kind="stable")


def _cut(entries: sp.csr_array, shape: TileShape) -> _Cut:
    rows = np.arange(entries.shape[0], dtype=np.int32)
    overflow = _tiles_of_rows(np.diff(entries.indptr), shape.slots) - 1
    later_row = np.repeat(rows, overflow)
    later_rank = 1 + np.arange(len(later_row)) - (np.cumsum(overflow) - overflow)[later_row]
    later_first = entries.indptr[later_row] + shape.slots * later_rank
    order = _cache_order(entries, later_first, later_rank)
    row, first = np.r_[rows, later_row[order]], np.r_[entries.indptr[:-1], later_first[order]].astype(np.int32)
    place = first + np.arange(shape.slots, dtype=np.int32)[:, None]
    filled = place < entries.indptr[row + 1]
    # A spare slot repeats its tile's first column, which is in cache by then. An empty last row has
    # none, hence the extra element.
    place = np.where(filled, place, first)
    column, entry = np.pad(entries.indices, (0, 1))[place], np.pad(entries.data, (0, 1))[place]

    def padded(array: np.ndarray, dtype: type) -> Any:
        result: np.ndarray = np.zeros((*array.shape[:-1], shape.tiles), dtype)
        result[..., : len(row)] = array
        return result

    return _Cut(
        padded(row, np.uint32), padded(column, np.uint32), padded(entry, np.uint32), padded(filled, bool), len(rows)
    )
