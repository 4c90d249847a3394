"""One guest with VFIO devices, for all the tests of a process."""

import contextlib
import functools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from sw.cli.testing.command import SKERRY, Word
from tests.card import relay
from tests.card.guest import Guest, Job
from tests.daemon.jobs import VERBS_LIBRARY, JobTest, Process

GUEST = Path("tools/qemu/guest").absolute()
# All are bound to vfio-pci, and only root may open them.
CARD = "0000:01:00.0"
SECOND_CARD = "0000:02:00.0"  # It can misbehave, and its registers are slower.
EDU = "0000:00:10.0"
# That of skerry0, which is on one switch with the cards, and serves programs outside the guest.
HOST_IP = "192.0.2.1"
# It names the folder of a guest that `by_hand up` keeps, which the tests then use.
KEPT_GUEST = "SKERRY_KEPT_GUEST"


def _start(words: list[Word], cleanup: contextlib.ExitStack, **options: Any) -> Process:
    process = subprocess.Popen([str(word) for word in words], **options)
    cleanup.enter_context(process)
    cleanup.callback(process.terminate)
    return process


def _start_fabric(folder: Path, log: Path, cleanup: contextlib.ExitStack) -> None:
    words: list[Word] = [SKERRY, "serve", "--nics", 3, "--first-ip", HOST_IP, "--socket", "daemon"]
    words += ["--pci", "card", "--pci", "second_card"]
    with log.open("ab") as errors:
        fabric = _start(words, cleanup, cwd=folder, stdout=subprocess.PIPE, stderr=errors)
    assert fabric.stdout
    if not any(line.startswith(b"ready") for line in fabric.stdout):
        raise AssertionError(f"the fabric did not start: {log.read_text()}")
    cleanup.enter_context(relay.start(folder / "relay", folder / "second_card", folder / "faults"))


def boot(folder: Path, cleanup: contextlib.ExitStack) -> Guest:
    """The guest's and the fabric's logs are kept among the test's outputs."""
    guest = Guest(folder)
    guest.share.mkdir()
    os.mkfifo(folder / "orders")
    if outputs := os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR"):
        for log in ["console.log", "fabric.log"]:
            (folder / log).symlink_to(Path(outputs, log))
    _start_fabric(folder, folder / "fabric.log", cleanup)

    words: list[Word] = [GUEST, "--pci", "card", "--pci", "relay", "--edu", "--share", "share"]
    words += ["--memory", 1024, "--console", "console.log"]
    environment = os.environ | {"PATH": f"{SKERRY.parent}:{os.environ['PATH']}"}
    # With both ends open, the guest's input does not end between two orders.
    with (folder / "orders").open("r+b", buffering=0) as orders:
        _start(words, cleanup, cwd=folder, env=environment, stdin=orders)
    return guest


def install_skerry(guest: Guest) -> None:
    guest.put(SKERRY)
    guest.put(VERBS_LIBRARY, folder="/usr/lib")


@functools.cache
def _shared_guest() -> Guest:
    if KEPT_GUEST in os.environ:
        guest = Guest(Path(os.environ[KEPT_GUEST]))
    elif "SKERRY_GUEST_KERNEL" in os.environ:
        cleanup = contextlib.ExitStack()
        unittest.addModuleCleanup(cleanup.close)
        guest = boot(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)
    else:
        raise AssertionError("there is no kernel for the guest; `tools/bazel test` fetches one")
    install_skerry(guest)
    return guest


class GuestTest(JobTest):
    """A case leaves the guest as it found it, but for the programs that it puts there."""

    def setUp(self) -> None:
        super().setUp()
        self.guest = _shared_guest()

    def start_in_guest(self, *words: Word, user: bool = False) -> Job:
        """Guest.start, for a job that must not outlive the case."""
        job = self.guest.start(*words, user=user)
        self.addCleanup(job.kill)
        return job

    @property
    def host_socket(self) -> Path:
        """Of the daemon that has skerry0."""
        return self.guest.folder / "daemon"

    def fabric_log(self) -> str:
        """It has the DMA faults of both cards, since the boot."""
        return (self.guest.folder / "fabric.log").read_text()

    def misbehave(self, **how: Any) -> None:
        """Until the next call or the end of the case, SECOND_CARD is a relay.Misbehaviour."""
        relay.Misbehaviour(**how).save(self.guest.folder / "faults")
        self.addCleanup(relay.Misbehaviour().save, self.guest.folder / "faults")

    def second_cards_writes(self) -> int:
        return relay.bar_writes(self.guest.folder / "faults")
