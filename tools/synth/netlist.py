"""Measures the size and logic depth of a netlist of UltraScale+ primitives."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter

from tools.synth import yosys

# How many LUTs each primitive of LUT RAM occupies.
LUT_RAMS = {
    **dict.fromkeys(["RAM32X1S", "RAM64X1S"], 1),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], 2),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], 4),
    **dict.fromkeys(["RAM32M16", "RAM64M8", "RAM256X1D", "RAM512X1S"], 8),
    **dict.fromkeys(["RAM32X16DR8", "RAM64X8SW"], 8),
}
LUT_RAM_BYTES = 8
# Whole blocks with their parity bits, however little of them is used.
BLOCK_RAM_BYTES = {"RAMB18E2": 2304, "RAMB36E2": 4608, "URAM288": 36864}
SHIFT_REGISTERS = {"SRL16E", "SRLC32E"}
LUTS = {"INV", *(f"LUT{inputs}" for inputs in range(1, 7))}
FLIP_FLOPS = {"FDCE", "FDPE", "FDRE", "FDSE"}
CARRIES = {"CARRY4", "CARRY8"}
WIDE_MUXES = {"MUXF7", "MUXF8", "MUXF9"}
DSP = "DSP48E2"


@dataclass(frozen=True)
class Path:
    levels: int
    start: str
    end: str
    cells: tuple[str, ...]  # What makes up each level.


def cost(kind: str) -> Counter[str]:
    if kind in LUTS or kind in SHIFT_REGISTERS:
        return Counter(luts=1)
    if kind in LUT_RAMS:
        luts = LUT_RAMS[kind]
        return Counter(luts=luts, ram_luts=luts, ram_bytes=luts * LUT_RAM_BYTES)
    if kind in BLOCK_RAM_BYTES:
        return Counter(ram_bytes=BLOCK_RAM_BYTES[kind])
    if kind in FLIP_FLOPS:
        return Counter(registers=1)
    if kind == DSP:
        return Counter(dsps=1)
    if kind in CARRIES or kind in WIDE_MUXES:
        return Counter()
    raise ValueError(f"the design maps to {kind}, whose cost is unknown")


def pins(cell: yosys.Json, direction: str) -> Iterator[tuple[str, list[int]]]:
    for pin, bits in cell["connections"].items():
        if cell["port_directions"][pin] == direction:
            yield pin, [bit for bit in bits if isinstance(bit, int)]


def is_combinational(cell: yosys.Json, pin: str) -> bool:
    """Whether an input reaches the cell's outputs within a cycle."""
    kind = cell["type"]
    if kind in LUT_RAMS or kind in SHIFT_REGISTERS:
        if kind.endswith("D"):
            return pin.startswith("DPRA")
        write_address = "ADDRD" if kind in ("RAM32M", "RAM64M") else "ADDRH"
        return pin.startswith("A") and pin != write_address
    if kind == DSP:
        return not any(int(cell["parameters"].get(stage, "1"), 2) for stage in ("MREG", "PREG"))
    return kind in LUTS or kind in CARRIES or kind in WIDE_MUXES


def instance_of(name: str, depth: int) -> str:
    """The instance that holds a net or a RAM, at most `depth` levels below the top."""
    return ".".join(name.split(".")[:-1][:depth]) or "(top)"


class Netlist:
    """A carry chain is one level, and so is a read of LUT RAM. A slice's MUXF cells are none."""

    def __init__(self, module: yosys.Json) -> None:
        self.cells: dict[str, yosys.Json] = module["cells"]
        self.names = yosys.net_names(module)
        self.drivers = {
            bit: name
            for name, cell in self.cells.items()
            for _, bits in pins(cell, "output")
            for bit in bits
        }
        self.readers: dict[int, list[str]] = defaultdict(list)
        for name, cell in self.cells.items():
            for _, bits in pins(cell, "input"):
                for bit in bits:
                    self.readers[bit].append(name)
        # The bits that reach each cell's outputs in the same cycle, and those that end a path.
        self.through: dict[str, list[int]] = defaultdict(list)
        self.ends: dict[str, list[int]] = defaultdict(list)
        for name, cell in self.cells.items():
            for pin, bits in pins(cell, "input"):
                if is_combinational(cell, pin):
                    self.through[name] += bits
                if not is_combinational(cell, pin) or cell["type"] in LUT_RAMS:
                    self.ends[self.source_name(name)] += bits
        for name, port in module["ports"].items():
            if port["direction"] == "output":
                self.ends[name] += [bit for bit in port["bits"] if isinstance(bit, int)]

    def source_name(self, name: str) -> str:
        """A RAM's name in the source. Any other cell takes that of the nearest net downstream."""
        pending, seen = deque([name]), {name}
        while pending:
            name = pending.popleft()
            if "$" not in name:
                return re.sub(r"(\.\d+)+(\.genblk.*)?$", "", name)
            for _, bits in pins(self.cells[name], "output"):
                for bit in bits:
                    if bit in self.names:
                        return self.names[bit]
                    pending += [reader for reader in self.readers[bit] if reader not in seen]
                    seen.update(self.readers[bit])
        return "(unnamed)"

    def totals(self) -> Counter[str]:
        return sum((cost(cell["type"]) for cell in self.cells.values()), Counter())

    def by_instance(self, depth: int) -> dict[str, Counter[str]]:
        """Splits the totals, roughly: mapping merges logic across the borders of instances."""
        split: dict[str, Counter[str]] = defaultdict(Counter)
        for name, cell in self.cells.items():
            split[instance_of(self.source_name(name), depth)] += cost(cell["type"])
        return split

    def step(self, name: str, bit: int) -> int:
        """The levels that a cell adds to the path through one of its input bits."""
        cell = self.cells[name]
        if cell["type"] in CARRIES and bit in cell["connections"]["CI"]:
            return 0 if self.cells.get(self.drivers.get(bit, ""), {}).get("type") in CARRIES else 1
        return 0 if cell["type"] in WIDE_MUXES else 1

    def worst_paths(self) -> list[Path]:
        """The deepest path into each register, RAM and output, the deepest first."""
        levels: dict[str | None, int] = defaultdict(int)
        critical: dict[str | None, int] = {}
        feeders = {
            name: {self.drivers.get(bit) for bit in bits} for name, bits in self.through.items()
        }
        for name in TopologicalSorter(feeders).static_order():
            if name is not None and self.through.get(name):
                levels[name], critical[name] = max(
                    (levels[self.drivers.get(bit)] + self.step(name, bit), bit)
                    for bit in self.through[name]
                )

        paths = []
        for end, bits in self.ends.items():
            if not bits:
                continue
            bit = max(bits, key=lambda bit: levels[self.drivers.get(bit)])
            cells = []
            while (name := self.drivers.get(bit)) is not None and name in critical:
                bit = critical[name]
                cells += [self.cells[name]["type"]] * self.step(name, bit)
            start = self.names.get(bit, "(undriven)") if name is None else self.source_name(name)
            paths.append(Path(len(cells), start, end, tuple(reversed(cells))))
        return sorted(paths, key=lambda path: (-path.levels, path.end))
