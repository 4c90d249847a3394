"""Reads Verilator's coverage points, and tells from them which lines ran."""

import collections
import re
from collections.abc import Iterable
from typing import NamedTuple

_POINT = re.compile(r"C '(.*)' (\d+)")


class Line(NamedTuple):
    file: str
    number: int


class Point(NamedTuple):
    """A block, or one way through a branch. All instances of a module share it."""

    start: Line
    column: str
    kind: str
    lines: str  # As in "12,15-18". Empty for an `else` that is not written.


def _parse(key: str) -> Point:
    fields = dict(field.split("\x02") for field in key.split("\x01") if field)
    return Point(Line(fields["f"], int(fields["l"])), fields["n"], fields["o"], fields.get("S", ""))


def _lines_of(point: Point) -> Iterable[Line]:
    yield point.start
    for span in filter(None, point.lines.split(",")):
        first, _, last = span.partition("-")
        for number in range(int(first), int(last or first) + 1):
            yield Line(point.start.file, number)


def covered_lines(records: Iterable[str]) -> dict[Line, bool]:
    """A line is covered once every point on it was hit, in any instance and any run."""
    hits: dict[Point, bool] = collections.defaultdict(bool)
    for record in set(records):
        if found := _POINT.fullmatch(record):
            hits[_parse(found[1])] |= int(found[2]) > 0

    lines: dict[Line, bool] = collections.defaultdict(lambda: True)
    for point, hit in hits.items():
        for line in _lines_of(point):
            lines[line] &= hit
    return dict(lines)
