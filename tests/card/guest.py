"""Runs commands in a guest, several at once.

The guest's shell reads the FIFO `orders`, and all else goes through the folder `share`. So any
process that knows their folder can work the same guest.
"""

import os
import re
import shlex
import signal
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, Outcome, Word


def _libraries_of(program: Path) -> list[str]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    return re.findall(r"(/.*) \(0x", listing)


class Job:
    """A command in the guest. It leads a process group of its own."""

    def __init__(self, guest: "Guest", command: str, user: bool) -> None:
        self._guest, self.command = guest, command
        self._folder = Path(tempfile.mkdtemp(dir=guest.share))
        inside = f"/share/{self._folder.name}"
        shell = ["su", "user"] if user else ["sh"]
        words = shlex.join([*shell, "-c", f"cd; {command}"])
        (self._folder / "run").write_text(f"echo $$ >{inside}/pid\nexec {words}\n")
        files = f"</dev/null >{inside}/stdout 2>{inside}/stderr"
        guest.order(f"(setsid sh {inside}/run {files}; echo $? >{inside}/code) 2>/dev/null &")

    @property
    def stdout(self) -> str:
        return self._read("stdout")

    @property
    def stderr(self) -> str:
        return self._read("stderr")

    @property
    def pid(self) -> int:
        self._await("start", lambda: self._read("pid").endswith("\n"))
        return int(self._read("pid"))

    def poll(self) -> int | None:
        """The exit code, which is 128 + N after signal N."""
        code = self._read("code")
        return int(code) if code.endswith("\n") else None

    def wait(self, code: int | None = 0, seconds: float = DEADLINE_SECONDS) -> Outcome:
        """It must end with `code`, unless that is None."""
        self._await("end", lambda: self.poll() is not None, seconds)
        actual = int(self._read("code"))
        if code not in (None, actual):
            raise self._failure(f"ended with {actual}, not {code}")
        return Outcome(self.command, actual, self.stdout, self.stderr)

    def await_output(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            return re.search(pattern, self.stdout) or re.search(pattern, self.stderr)

        self._await(f"print {pattern!r}", lambda: self.poll() is not None or bool(search()))
        if match := search():
            return match
        raise self._failure(f"ended with {self.poll()} and never printed {pattern!r}")

    def signal(self, number: int) -> None:
        """To its whole group."""
        self._guest.order(f"kill -{number:d} -{self.pid} 2>/dev/null")

    def kill(self) -> None:
        if self.poll() is None:
            self.signal(signal.SIGKILL)
            self.wait(code=None)

    def _read(self, name: str) -> str:
        path = self._folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def _await(self, what: str, done: Callable[[], bool], limit: float = DEADLINE_SECONDS) -> None:
        deadline = time.monotonic() + limit
        while not done():
            if time.monotonic() > deadline:
                raise self._failure(f"did not {what} within {limit} s")
            self._guest.order("")  # It fails once the guest has gone.
            time.sleep(0.02)

    def _failure(self, what: str) -> AssertionError:
        return AssertionError(f"in the guest, `{self.command}` {what}:\n{self.stdout}{self.stderr}")


class Guest:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.share = folder / "share"  # The guest's /share.

    def order(self, line: str) -> None:
        try:
            orders = os.open(self.folder / "orders", os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            raise AssertionError(f"no guest is running in {self.folder}") from error
        os.write(orders, f"{line}\n".encode() if line else b"")
        os.close(orders)

    def start(self, *words: Word, user: bool = False) -> Job:
        """One word is a line for the shell. With `user`, it is not root who runs it."""
        line = str(words[0]) if len(words) == 1 else f"exec {shlex.join(map(str, words))}"
        return Job(self, line, user)

    def run(
        self,
        *words: Word,
        user: bool = False,
        code: int | None = 0,
        seconds: float = DEADLINE_SECONDS,
    ) -> Outcome:
        job = self.start(*words, user=user)
        try:
            return job.wait(code, seconds)
        finally:
            job.kill()

    def put(self, *programs: Path | str, folder: str = "/usr/bin") -> None:
        """Copies files in, with the shared libraries that they need. It replaces older copies."""
        record = self.folder / "libraries"
        present = set(record.read_text().splitlines() if record.exists() else [])
        needed = {name for program in programs for name in _libraries_of(Path(program))}
        with tempfile.NamedTemporaryFile(dir=self.share) as file:
            with tarfile.open(file.name, "w", dereference=True) as archive:
                for program in programs:
                    archive.add(program, f"{folder}/{Path(program).name}")
                for library in needed - present:
                    archive.add(library)
            self.run(f"tar -C / -xf /share/{Path(file.name).name}")
        record.write_text("\n".join(present | needed))
