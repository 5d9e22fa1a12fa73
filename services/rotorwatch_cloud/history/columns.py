"""Columns of JSON values in few bytes, without loss. Any rows of any column can be read alone.

A column is taken apart into a tree. Objects and lists become a column a member, values of differing shape
are sorted into a branch each, and the leaves are whole numbers, stored as differences byte plane by byte
plane. An edge sends four digits, so a float is mostly a small whole number and a power of ten.
"""

import struct
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Node = list[Any]

_HEADER = struct.Struct("<BI")
"""The format, and the length of the trees' JSON."""
FORMAT = 1
_POWERS = 10.0 ** np.arange(16)
_EXACT = 2.0**53


def encode(columns: Mapping[str, Sequence[Any]]) -> bytes:
    writer = _Writer()
    trees = orjson.dumps({name: [len(values), writer.node(values)] for name, values in columns.items()})
    return _HEADER.pack(FORMAT, len(trees)) + zlib.compress(b"".join([trees, *writer.offsets]))


def _shape(value: Any) -> object:
    kind = type(value)
    return tuple(value) if kind is dict else len(value) if kind is list else kind


class _Writer:
    def __init__(self) -> None:
        self.offsets: dict[bytes, int] = {}
        """Each leaf's bytes once, so a level that stands in three places costs as much as one."""
        self._size = 0

    def node(self, values: Sequence[Any]) -> Node:
        if not values:
            return ["same", None]
        first, kinds = values[0], set(map(type, values))
        kind = type(first)
        if len(kinds) > 1 or (
            kind in (dict, list) and len(set(map(tuple if kind is dict else len, values))) > 1
        ):
            return self._branches(values, list(map(_shape, values)))
        if kind is dict:
            members = zip(*map(dict.values, values), strict=True)
            return ["object", list(first), [self.node(member) for member in members]]
        if kind is list:
            return ["list", [self.node(member) for member in zip(*values, strict=True)]]
        if kind is float:
            return self._floats(values)
        if len(distinct := dict.fromkeys(values)) == 1:
            return ["same", first]
        if kind is int and min(distinct) >= -(2**63) and max(distinct) < 2**63:
            return ["integer", self._leaf(np.array(values))]
        index = {value: number for number, value in enumerate(distinct)}
        return ["choice", list(distinct), self._leaf(np.array([index[value] for value in values]))]

    def _branches(self, values: Sequence[Any], labels: Sequence[object]) -> Node:
        groups = defaultdict(list)
        for label, value in zip(labels, values, strict=True):
            groups[label].append(value)
        index = {label: number for number, label in enumerate(groups)}
        chosen = self._leaf(np.array([index[label] for label in labels]))
        return ["branch", chosen, [self.node(group) for group in groups.values()]]

    def _floats(self, values: Sequence[float]) -> Node:
        numbers = np.array(values)
        places = np.full(len(numbers), -1)
        for place in range(len(_POWERS)):
            places[(places < 0) & _is_decimal(numbers, np.int64(place))] = place
            if places.min() >= 0:
                break
        if places.max() < 0:
            return ["bits", self._leaf(numbers.view(np.int64))]
        if places.min() < 0:
            return self._branches(values, (places < 0).tolist())
        # 20.10 is written with the digits of its neighbours, or it would be a tenth of their size.
        leading = np.searchsorted(10.0 ** np.arange(-15, 17), np.abs(numbers), "right")
        even = np.minimum((places + leading).max() - leading, places.max())
        places = np.where(_is_decimal(numbers, even), even, places)
        return [
            "decimal",
            self._leaf(np.rint(numbers * _POWERS[places]).astype(np.int64)),
            self._leaf(places),
        ]

    def _leaf(self, numbers: Integers) -> list[int]:
        steps = np.diff(numbers, prepend=0)  # it may wrap around, and so will the sum
        zigzag = ((steps << 1) ^ (steps >> 63)).view(np.uint64)
        width = (int(zigzag.max()).bit_length() + 7) // 8
        planes = zigzag.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()
        if planes not in self.offsets:
            self.offsets[planes] = self._size
            self._size += len(planes)
        return [self.offsets[planes], width, len(numbers)]


def _is_decimal(numbers: NDArray[np.float64], places: Any) -> NDArray[np.bool_]:
    """Whether each comes back bit for bit from so many decimal places."""
    whole = np.rint(np.where(np.abs(numbers) < _EXACT, numbers, 0) * _POWERS[places]) + 0.0
    return np.asarray((np.abs(whole) < _EXACT) & ((whole / _POWERS[places]).view("i8") == numbers.view("i8")))


class Columns:
    def __init__(self, content: bytes) -> None:
        version, length = _HEADER.unpack_from(content)
        if version != FORMAT:
            raise ValueError(f"history was packed by a newer Rotorwatch (format {version})")
        whole = zlib.decompress(content[_HEADER.size :])
        self._trees, self._bytes = orjson.loads(whole[:length]), np.frombuffer(whole, np.uint8)[length:]

    def take(self, name: str, rows: Integers | None = None) -> list[Any]:
        length, tree = self._trees[name]
        return self._take(tree, np.arange(length) if rows is None else rows)

    def integers(self, name: str) -> Integers:
        """All of a column of whole numbers."""
        _, (kind, leaf, *_) = self._trees[name]
        return self._leaf(*leaf) if kind == "integer" else np.array(self.take(name), np.int64)

    def _take(self, node: Node, rows: Integers) -> list[Any]:
        if not len(rows):
            return []
        match node:
            case ["same", value]:
                return [value] * len(rows)
            case ["object", keys, members]:
                return [dict(zip(keys, row, strict=True)) for row in self._members(members, rows)]
            case ["list", members]:
                return list(map(list, self._members(members, rows)))
            case ["integer", leaf]:
                return list(self._leaf(*leaf)[rows].tolist())
            case ["bits", leaf]:
                return list(self._leaf(*leaf)[rows].view(np.float64).tolist())
            case ["decimal", whole, places]:
                return list((self._leaf(*whole)[rows] / _POWERS[self._leaf(*places)[rows]]).tolist())
            case ["choice", choices, leaf]:
                return [choices[index] for index in self._leaf(*leaf)[rows].tolist()]
        _, leaf, branches = node
        chosen = self._leaf(*leaf)
        order = np.argsort(chosen, kind="stable")
        within = np.empty_like(order)
        within[order] = np.arange(len(order)) - np.searchsorted(chosen[order], chosen[order])
        wanted = defaultdict(list)
        for branch, row in zip(picked := chosen[rows].tolist(), within[rows].tolist(), strict=True):
            wanted[branch].append(row)
        values = {branch: iter(self._take(branches[branch], np.array(own))) for branch, own in wanted.items()}
        return [next(values[branch]) for branch in picked]

    def _members(self, members: Sequence[Node], rows: Integers) -> Any:
        return (
            zip(*(self._take(each, rows) for each in members), strict=True) if members else [()] * len(rows)
        )

    def _leaf(self, offset: int, width: int, length: int) -> Integers:
        spread = np.zeros((length, 8), np.uint8)
        spread[:, :width] = self._bytes[offset : offset + width * length].reshape(width, length).T
        zigzag = spread.view("<u8").ravel()
        return np.cumsum((zigzag >> 1).view(np.int64) ^ -(zigzag & 1).view(np.int64))
