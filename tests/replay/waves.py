"""Reads a waveform through GTKWave's own fst2vcd."""

import re
import subprocess
from pathlib import Path


class Waves:
    def __init__(self, path: Path) -> None:
        text = subprocess.check_output(["fst2vcd", "--extensions", path], text=True)
        declarations, _, self._changes = text.partition("$enddefinitions")
        self.codes: dict[str, str] = {}  # By each signal's whole name, with its range.
        self.enums: dict[str, dict[str, str]] = {}  # A signal's names, by their bits.
        self.times = [int(time) for time in re.findall(r"(?m)^#(\d+)", self._changes)]
        self._declare([line.split() for line in declarations.splitlines() if line.strip()])

    def _declare(self, lines: list[list[str]]) -> None:
        scopes: list[str] = []
        tables: dict[str, dict[str, str]] = {}
        table = None
        for words in lines:
            if words[0] == "$scope":
                scopes.append(words[2])
            elif words[0] == "$upscope":
                scopes.pop()
            elif words[:4] == ["$attrbegin", "misc", "07", '""']:
                table = tables[words[4]]
            elif words[:3] == ["$attrbegin", "misc", "07"]:
                count, items = int(words[4]), words[5:-2]
                tables[words[-2]] = dict(zip(items[count:], items[:count], strict=True))
            elif words[0] == "$var":
                name = ".".join([*scopes, "".join(words[4:-1])])
                self.codes[name] = words[3]
                if table is not None:
                    self.enums[name], table = table, None

    def values(self, name: str) -> dict[int, str]:
        """A signal's changes by their times: as bits, or by name if it is an enum."""
        changes, time = {}, 0
        pattern = rf"(?m)^(?:#(\d+)|(?:b(\w+) |([01xz])){re.escape(self.codes[name])})$"
        for stamp, vector, bit in re.findall(pattern, self._changes):
            if stamp:
                time = int(stamp)
            else:
                changes[time] = self.enums.get(name, {}).get(vector, vector or bit)
        return changes
