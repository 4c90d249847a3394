"""The key-value example, which checks every answer itself, runs on both kinds of device."""

import re
import subprocess
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, CommandTest

KV = Path("sw/examples/kv/kv").absolute()


class KeyValueTest(CommandTest):
    def assert_every_kind_of_answer_came_without_the_host(self, report):
        kinds = re.findall(r"(\d+) (?:found|missing|stored|without room|refused)", report)
        counts = [int(count) for count in kinds]
        self.assertEqual((len(counts), sum(counts)), (5, 500), report)
        self.assertNotIn(0, counts)
        self.assertIn("and its host: 0\n", report)

    def test_on_a_fabric_of_its_own(self):
        report = subprocess.check_output([KV], text=True, timeout=DEADLINE_SECONDS)
        self.assert_every_kind_of_answer_came_without_the_host(report)

    def test_on_a_daemons_devices(self):
        report = self.skerry("run", "--", KV, "skerry0", "skerry1").stdout
        self.assert_every_kind_of_answer_came_without_the_host(report)

    def test_a_device_that_does_not_exist_is_named(self):
        self.assertIn("skerry7", self.skerry("run", "--", KV, "skerry0", "skerry7", code=1).stderr)


if __name__ == "__main__":
    unittest.main()
