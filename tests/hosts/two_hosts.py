"""Two NICs of one `skerry serve` stand for two hosts, which meet on loopback."""

import os
from typing import Any
from unittest import mock

from sw.cli.testing.command import DEADLINE_SECONDS, Word
from tests.daemon.jobs import JobTest, Process


class TwoHostsTest(JobTest):
    def serve(self, *words: Word) -> Process:
        socket = {"SKERRY_SOCKET": str(self.folder / ".daemon")}
        self.enterContext(mock.patch.dict(os.environ, socket))
        daemon = self.start("serve", *words)
        assert daemon.stdout
        self.read_until(daemon.stdout.fileno(), b"\nready at ")
        return daemon

    def listen(self, *words: Word, device: str = "skerry1", **options: Any) -> tuple[Process, str]:
        """Starts a command that listens on a free port. Returns it with its address."""
        listener = self.start(*words, "--device", device, "--listen", "127.0.0.1:0", **options)
        assert listener.stderr
        self.read_until(listener.stderr.fileno(), b"listening at ")
        return listener, self.read_until(listener.stderr.fileno(), b"\n").strip()

    def finish(self, process: Process, code: int = 0) -> tuple[str, str]:
        """Waits for the exit code, and returns the standard output and error."""
        output, errors = process.communicate(timeout=DEADLINE_SECONDS)
        self.assertEqual(process.returncode, code, errors)
        return output.decode(), errors.decode()
