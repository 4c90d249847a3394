"""Runs a program under `skerry run`, and gives what the NICs counted meanwhile."""

import json
from dataclasses import dataclass
from typing import Any

from sw.cli.testing.command import CommandTest, Word


@dataclass
class Run:
    output: str
    counters: dict[str, dict[str, int]]  # By NIC, and then by name.

    def total(self, counter: str) -> int:
        return sum(counters[counter] for counters in self.counters.values())


class FabricCase(CommandTest):
    def run_on_fabric(self, *command: Word, flags: tuple[Word, ...] = (), **options: Any) -> Run:
        stats = self.folder / "stats.json"
        outcome = self.skerry("run", "--stats", stats, *flags, "--", *command, **options)
        nics = json.loads(stats.read_text())["nics"]
        counters = {name: nic["counters"] for name, nic in nics.items()}
        return Run(outcome.stdout + outcome.stderr, counters)
