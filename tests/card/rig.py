"""One guest with VFIO devices, for all the tests of a process."""

import contextlib
import functools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from sw.cli.testing.command import SKERRY, Word
from tests.card.guest import Guest, Job
from tests.daemon.jobs import VERBS_LIBRARY, JobTest

GUEST = Path("tools/qemu/guest").absolute()
# All are bound to vfio-pci, and only root may open them.
CARD = "0000:00:01.0"
SECOND_CARD = "0000:00:02.0"
EDU = "0000:00:10.0"
# It names the folder of a guest that `by_hand up` keeps, which the tests then use.
KEPT_GUEST = "SKERRY_KEPT_GUEST"


def boot(folder: Path, cleanup: contextlib.ExitStack) -> Guest:
    guest = Guest(folder)
    guest.share.mkdir()
    os.mkfifo(folder / "orders")
    outputs = Path(os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", folder))
    words: list[Word] = [GUEST, "--edu", "--share", guest.share, "--memory", 1024]
    words += ["--console", outputs / "console.log"]
    # With both ends open, the guest's input does not end between two orders.
    with (folder / "orders").open("r+b", buffering=0) as orders:
        process = subprocess.Popen([str(word) for word in words], stdin=orders)
    cleanup.enter_context(process)
    cleanup.callback(process.terminate)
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
