"""Helps tests that leave `skerry` running in the background."""

import os
import select
import shutil
import subprocess
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE
from typing import Any

from sw.cli.testing.command import DEADLINE_SECONDS, SKERRY, CommandTest, Word, command_line

RING_OF_WRITES = Path("tests/daemon/ring_of_writes").absolute()
VERBS_LIBRARY = Path("sw/verbs/libskerry_verbs.so").absolute()
RUN_FAILED = 125
NOBODY = 65534
AS_NOBODY: dict[str, Any] = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

Process = subprocess.Popen[bytes]


def _can_become_nobody() -> bool:
    try:
        return subprocess.run(["true"], cwd="/", check=False, **AS_NOBODY).returncode == 0
    except OSError:
        return False


CAN_BECOME_NOBODY = _can_become_nobody()
needs_two_users = unittest.skipUnless(CAN_BECOME_NOBODY, "only root can act as another user")


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid: int) -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{pid}\n" in status.read_text():
                children.append(int(status.parent.name))
        except (FileNotFoundError, ProcessLookupError):
            pass
    return children


class JobTest(CommandTest):
    def start(self, *words: Word, **options: Any) -> Process:
        """Starts `skerry` in a session of its own, so without a terminal."""
        defaults: dict[str, Any] = {"cwd": self.folder, "stdout": PIPE, "stderr": PIPE}
        process = subprocess.Popen(
            command_line(*words), bufsize=0, start_new_session=True, **(defaults | options)
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def read_until(self, descriptor: int, end: bytes) -> str:
        text = b""
        while not text.endswith(end):
            self.assertTrue(select.select([descriptor], [], [], DEADLINE_SECONDS)[0], text)
            byte = os.read(descriptor, 1)
            self.assertTrue(byte, f"the output ended after {text!r}")
            text += byte
        return text.decode()

    def read_line(self, process: Process) -> str:
        assert process.stdout is not None
        return self.read_until(process.stdout.fileno(), b"\n").rstrip()

    def eventually(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def install(self, name: str) -> Path:
        """Lays the programs out as an installed tree that every user can run. Returns its `bin`."""
        self.folder.chmod(0o755)
        prefix = self.folder / name
        for folder, source in [("bin", SKERRY), ("bin", RING_OF_WRITES), ("lib", VERBS_LIBRARY)]:
            (prefix / folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(source, prefix / folder)
        return prefix / "bin"
