"""Runs the `skerry` program as its users do."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from subprocess import PIPE
from typing import Any

SKERRY = Path("sw/cli/skerry").absolute()
LONG_RUN = bool(os.environ.get("SKERRY_LONG"))
DEADLINE_SECONDS = 3000 if LONG_RUN else 240

KIB = 1024
MIB = 1024 * KIB

Word = str | int | float | Path
Outcome = subprocess.CompletedProcess[str]

long_run = unittest.skipUnless(LONG_RUN, "a long case: it runs under --config=long")


def command_line(*words: Word) -> list[str]:
    return [str(word) for word in (SKERRY, *words)]


class CommandTest(unittest.TestCase):
    """Gives each test an empty folder, in which the program runs."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def skerry(self, *words: Word, code: int = 0, **options: Any) -> Outcome:
        """Runs a command, which must end with `code`. The options are those of `subprocess.run`."""
        defaults: dict[str, Any] = {"cwd": self.folder, "stdout": PIPE, "stderr": PIPE}
        outcome = subprocess.run(
            command_line(*words), text=True, timeout=DEADLINE_SECONDS, **(defaults | options)
        )
        self.assertEqual(outcome.returncode, code, f"{words}:\n{outcome.stdout}{outcome.stderr}")
        return outcome

    def skerry_json(self, *words: Word, code: int = 0, **options: Any) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(
            self.skerry(*words, "--json", code=code, **options).stdout
        )
        return report

    def assert_refused(self, cause: str, *words: Word, **options: Any) -> None:
        """The command must end with code 2 and name the cause."""
        self.assertIn(cause, self.skerry(*words, code=2, **options).stderr)

    def random_file(self, name: str, size: int) -> Path:
        path = self.folder / name
        generator = random.Random(size)
        with path.open("wb") as file:
            for offset in range(0, size, MIB):
                file.write(generator.randbytes(min(MIB, size - offset)))
        return path

    def files(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())
