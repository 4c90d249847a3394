"""The conformance binary on the simulator. serve_cases.py runs the same file on a card."""

import subprocess
import unittest
from pathlib import Path

from sw.cli.testing.command import CommandTest, long_run

CONFORMANCE = Path("tests/card/conformance/conformance").absolute()


class SimulatorTest(CommandTest):
    def assert_passes(self, *devices):
        output = self.skerry("run", "--", CONFORMANCE, *devices).stdout
        self.assertIn("[       OK ] ProcessesTest.OneThatIsKilled", output)
        self.assertRegex(output, r"SKIPPED \] 1 test, listed below:\n.*MakesNoSystemCallOnACard")

    def test_between_two_nics(self):
        self.assert_passes("skerry0", "skerry1")

    @long_run
    def test_in_loopback(self):
        self.assert_passes()

    def test_a_missing_daemon_or_device_is_named(self):
        alone = subprocess.run(
            [CONFORMANCE], env={"SKERRY_SOCKET": "none"}, capture_output=True, check=False
        )
        self.assertEqual(alone.returncode, 1)
        self.assertIn(b"'skerry serve' starts one", alone.stderr)
        self.assertIn("no device 'eth0'", self.skerry("run", CONFORMANCE, "eth0", code=1).stderr)


if __name__ == "__main__":
    unittest.main()
