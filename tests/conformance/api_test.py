"""Runs the GoogleTest programs in api/ and rdma_cm/, which know only rdma-core, on a fabric."""

import os
import subprocess
import time
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, command_line
from tests.conformance.fabric_case import FabricCase

HERE = Path("tests/conformance").absolute()
# GoogleTest would take these for its own.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("TEST", "XML_"))
}
# A case starts rping, which was not linked with the sanitizer that the verbs library then needs.
if sanitizer := os.environ.get("SKERRY_SANITIZER"):
    ENVIRONMENT["LD_PRELOAD"] = sanitizer
# ThreadSanitizer can follow neither rping nor a child of fork that reuses a thread's stack.
EXCEPTIONS = "-*.*AChildOfFork*:*.*APeerThatIsKilled" if "TSAN_OPTIONS" in os.environ else ""


class ProgramCase(FabricCase):
    def assert_cases_pass(self, suite, *counters):
        cases = f"--gtest_filter={suite}.*{EXCEPTIONS}"
        run = self.run_on_fabric(self.program, cases, env=ENVIRONMENT)
        for counter in counters:
            self.assertGreater(run.total(counter), 0, counter)

    def assert_the_daemon_may_die(self):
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
        command = (self.program, "--gtest_filter=DaemonDeathTest.*")
        subprocess.run(command, env=environment, timeout=DEADLINE_SECONDS, check=True)


class ApiTest(ProgramCase):
    program = HERE / "api_cases"

    def test_posting(self):
        self.assert_cases_pass("PostingTest", "rx_requests", "rx_atomics")

    def test_failures(self):
        self.assert_cases_pass("FailuresTest", "tx_error_naks", "timeouts", "dma_write_errors")

    def test_objects(self):
        self.assert_cases_pass("ObjectsTest", "window_invalidations", "looped_frames", "rate_waits")

    def test_events(self):
        self.assert_cases_pass("EventsTest", "cq_overruns", "rx_key_faults", "rx_rnr_naks")

    def test_death_of_the_daemon(self):
        self.assert_the_daemon_may_die()


class RdmaCmTest(ProgramCase):
    program = HERE / "rdma_cm_cases"

    def test_connections(self):
        self.assert_cases_pass("ConnectionsTest", "cm_received")

    def test_addresses(self):
        self.assert_cases_pass("AddressesTest", "cm_received", "looped_frames")

    def test_channels(self):
        self.assert_cases_pass("ChannelsTest", "cm_received")

    def test_death_of_the_daemon(self):
        self.assert_the_daemon_may_die()


if __name__ == "__main__":
    unittest.main()
