"""And-inverter graphs in the binary AIGER format, whose outputs can be given new roles."""

from collections.abc import Sequence
from pathlib import Path


class Graph:
    """A signal is named by a literal, whose lowest bit inverts it."""

    def __init__(self, file: Path) -> None:
        header, rest = file.read_bytes().split(b"\n", 1)
        counts = [int(count) for count in header.split()[1:]] + [0]
        self._signals, self._inputs, latches, outputs, self._gates, faults = counts[:6]
        *lines, self._gate_list = rest.split(b"\n", latches + outputs + faults)
        self.latches = lines[:latches]
        self.outputs = [int(line) for line in lines[latches:]]

    def write(self, file: Path, faults: Sequence[int], excluded: Sequence[int] = ()) -> None:
        """Writes the question whether any fault can be high while all of `excluded` are low."""
        counts = [self._signals, self._inputs, len(self.latches), 0, self._gates]
        header = " ".join(["aig", *map(str, [*counts, len(faults), len(excluded)])])
        outputs = [str(literal).encode() for literal in [*faults, *(x ^ 1 for x in excluded)]]
        file.write_bytes(b"\n".join([header.encode(), *self.latches, *outputs, self._gate_list]))
