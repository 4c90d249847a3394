"""Runs the GoogleTest program in api/, which knows only <infiniband/verbs.h>, on a fabric."""

import os
import subprocess
import time
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, command_line
from tests.conformance.fabric_case import FabricCase

PROGRAM = Path("tests/conformance/api_cases").absolute()
# GoogleTest would take these for its own.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("TEST", "XML_"))
}


class ApiTest(FabricCase):
    def assert_cases_pass(self, suite, *counters):
        run = self.run_on_fabric(PROGRAM, f"--gtest_filter={suite}.*", env=ENVIRONMENT)
        for counter in counters:
            self.assertGreater(run.total(counter), 0, counter)

    def test_posting(self):
        self.assert_cases_pass("PostingTest", "rx_requests", "rx_atomics")

    def test_failures(self):
        self.assert_cases_pass("FailuresTest", "tx_error_naks", "timeouts", "dma_write_errors")

    def test_objects(self):
        self.assert_cases_pass("ObjectsTest", "window_invalidations", "looped_frames")

    def test_events(self):
        self.assert_cases_pass("EventsTest", "cq_overruns", "rx_key_faults", "rx_rnr_naks")

    def test_death_of_the_daemon(self):
        socket = self.folder / "socket"
        daemon = self.enterContext(subprocess.Popen(command_line("serve", "--socket", socket)))
        self.addCleanup(daemon.kill)
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not socket.exists():
            self.assertIsNone(daemon.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
        environment = ENVIRONMENT | {
            "DAEMON_TO_KILL": str(daemon.pid),
            "LD_PRELOAD": str(Path("sw/verbs/libskerry_verbs.so").absolute()),
            "SKERRY_SOCKET": str(socket),
        }
        command = (PROGRAM, "--gtest_filter=DaemonDeathTest.*")
        subprocess.run(command, env=environment, timeout=DEADLINE_SECONDS, check=True)


if __name__ == "__main__":
    unittest.main()
