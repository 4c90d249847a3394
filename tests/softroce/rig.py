"""One soft-RoCE guest for all tests of a process, and a fabric for each."""

import contextlib
import functools
import json
import os
import select
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any

from sw.cli.testing.command import Word
from tests.daemon.jobs import JobTest, Process
from tests.softroce.tap import Tap

GUEST = Path("tools/qemu/guest").absolute()
VERBS_PEER = Path("tests/softroce/verbs_peer").absolute()
# IPv4 first. An address's place here, plus one, is its GID index.
GUEST_IPS = ["192.0.2.100", "fd00::100"]
SKERRY_IPS = ["192.0.2.1", "fd00::1"]
PATIENCE_SECONDS = 120


class Console:
    """Talks to a process line by line."""

    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._unread = b""

    def say(self, line: str) -> None:
        self._input.write(f"{line}\n".encode())

    def hear(self) -> str:
        while b"\n" not in self._unread:
            ready = select.select([self._output], [], [], PATIENCE_SECONDS)[0]
            more = self._output.read(4096) if ready else None
            if not more:
                raise AssertionError(f"{'the end' if ready else 'silence'} after {self._unread!r}")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace")


class Guest(Console):
    """The guest's shell."""

    def __init__(self, cleanup: contextlib.ExitStack) -> None:
        if "SKERRY_GUEST_KERNEL" not in os.environ:
            raise AssertionError("there is no kernel for the guest; `tools/bazel test` fetches one")
        path = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "guest"
        listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(PATIENCE_SECONDS)
        addresses = ["--ip", f"{GUEST_IPS[0]}/24", "--ip", f"{GUEST_IPS[1]}/64"]
        process = subprocess.Popen(
            [str(GUEST), *addresses, "--add", str(VERBS_PEER), "--port", str(path)],
            bufsize=0,
            stdin=PIPE,
            stdout=PIPE,
        )
        cleanup.enter_context(process)
        cleanup.callback(process.terminate)
        super().__init__(process)
        self.tap = Tap(listener.accept()[0])
        self.run("true")

    def begin(self, command: str) -> None:
        self.say(f"{command}; printf '\\nexit code %d\\n' $?")

    def finish(self) -> tuple[int, str]:
        """Waits for the command that was begun, and returns its exit code and output."""
        lines = []
        while not (line := self.hear()).startswith("exit code "):
            lines.append(line)
        return int(line.split()[-1]), "\n".join(lines)

    def run(self, command: str) -> str:
        self.begin(command)
        code, output = self.finish()
        if code != 0:
            raise AssertionError(f"in the guest, `{command}` ended with {code}:\n{output}")
        return output


@functools.cache
def _boot() -> Guest:
    cleanup = contextlib.ExitStack()
    unittest.addModuleCleanup(cleanup.close)
    return Guest(cleanup)


class GuestTest(JobTest):
    """Its captures are kept among the test's outputs."""

    def setUp(self) -> None:
        super().setUp()
        self.guest = _boot()
        self.tap = self.guest.tap

    def serve(self, *words: Word) -> None:
        """Starts a fabric of one NIC, and plugs the guest in."""
        (self.folder / "fabric.toml").write_text(f"[[nic]]\naddresses = {SKERRY_IPS}\n")
        outputs = Path(os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", self.folder))
        capture = outputs / f"{self.id().partition('.')[2]}.pcapng"
        files: list[Word] = ["--fabric", "fabric.toml", "--stats", "stats.json", "--pcap", capture]
        self._daemon = self.start("serve", "--socket", "daemon", "--port", "port", *files, *words)
        self.addCleanup(self.stop)
        assert self._daemon.stdout
        self.read_until(self._daemon.stdout.fileno(), b"ready at daemon\n")
        self.tap.plug_into(self.folder / "port")

    def attach(self, *words: Word, **options: Any) -> Process:
        return self.start(
            "run", "--attach", "--socket", "daemon", *words, stdin=PIPE, stderr=STDOUT, **options
        )

    def stop(self) -> dict[str, Any]:
        """Ends the fabric, and returns its statistics."""
        self._daemon.terminate()
        self.assertEqual(self._daemon.wait(PATIENCE_SECONDS), 0)
        stats: dict[str, Any] = json.loads((self.folder / "stats.json").read_text())
        return stats

    def assert_counted(self, **least: int) -> None:
        """Ends the fabric. Soft-RoCE's timers may cause duplicates, so no count is exact."""
        counters = self.stop()["nics"]["skerry0"]["counters"]
        for name, count in least.items():
            self.assertGreaterEqual(counters[name], count, f"{name} among {counters}")
        for name in ["rx_bad_length", "rx_icrc_bad", "rx_bad_header", "rx_wrong_pkey"]:
            self.assertEqual(counters[name], 0, name)
