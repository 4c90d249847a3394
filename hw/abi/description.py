"""Reads abi.toml and works out every bit position."""

import tomllib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

WORD_BITS = 64


@dataclass(frozen=True)
class Value:
    """A constant, an enum's value, or a counter and its place in the table."""

    name: str
    number: int
    doc: str


@dataclass(frozen=True)
class Register:
    name: str
    offset: int
    words: int
    access: str
    doc: str


@dataclass(frozen=True)
class Enum:
    name: str
    bits: int
    doc: str
    values: list[Value]


@dataclass(frozen=True)
class Field:
    name: str  # Empty for reserved bits.
    offset: int
    bits: int
    enum: str | None
    doc: str


@dataclass(frozen=True)
class Layout:
    name: str
    bits: int
    doc: str
    fields: list[Field]

    @property
    def named_fields(self) -> list[Field]:
        return [field for field in self.fields if field.name]


@dataclass(frozen=True)
class Description:
    constants: list[Value]
    registers: list[Register]
    counters: list[Value]
    enums: list[Enum]
    layouts: list[Layout]


def camel(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))


def _place_fields(
    layout: str, entries: list[int | tuple[str, int | str, str]], enum_bits: dict[str, int]
) -> list[Field]:
    fields = []
    offset = 0
    for entry in entries:
        name, shape, doc = ("", entry, "") if isinstance(entry, int) else entry
        enum, bits = (shape, enum_bits[shape]) if isinstance(shape, str) else (None, shape)
        if offset % WORD_BITS + bits > WORD_BITS:
            raise ValueError(f"{layout}.{name or 'reserved'} crosses a {WORD_BITS}-bit word")
        fields.append(Field(name, offset, bits, enum, doc))
        offset += bits
    if offset != 32 and offset % WORD_BITS:
        raise ValueError(f"{layout} has {offset} bits: not 32, nor a multiple of {WORD_BITS}")
    return fields


def _check_registers(registers: list[Register], counters: list[Value]) -> None:
    for before, after in pairwise(registers):
        if before.offset + 4 * before.words > after.offset:
            raise ValueError(f"register {after.name} overlaps {before.name}")
    room = next(register.words for register in registers if register.name == "counters") // 2
    if len(counters) > room:
        raise ValueError(f"there are {len(counters)} counters, and room for {room}")


def load(path: Path) -> Description:
    source = tomllib.loads(path.read_text(encoding="utf-8"))
    enums = [
        Enum(name, table["bits"], table["doc"], [Value(*value) for value in table["values"]])
        for name, table in source["enums"].items()
    ]
    enum_bits = {enum.name: enum.bits for enum in enums}
    layouts = []
    for name, table in source["layouts"].items():
        fields = _place_fields(name, table["fields"], enum_bits)
        layouts.append(Layout(name, sum(field.bits for field in fields), table["doc"], fields))
    registers = [Register(*register) for register in source["registers"]]
    counters = [Value(name, index, doc) for index, (name, doc) in enumerate(source["counters"])]
    _check_registers(registers, counters)
    constants = [Value(*constant) for constant in source["constants"]]
    return Description(constants, registers, counters, enums, layouts)
