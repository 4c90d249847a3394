"""What a failing co-simulation test leaves in its outputs."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, CommandTest
from tests.replay.waves import Waves

CASES = Path("tests/replay/failing_cases").absolute()
NAME = "Case.FailsOnItsFirstFabric"


class EvidenceTest(CommandTest):
    def run_case(self, name, **variables):
        inherited = {k: v for k, v in os.environ.items() if not re.match("SKERRY|TEST|XML", k)}
        outputs = {"TEST_UNDECLARED_OUTPUTS_DIR": str(self.folder), "TEST_TARGET": "//some:test"}
        return subprocess.run(
            [CASES, f"--gtest_filter={name}"],
            env=inherited | outputs | variables,
            capture_output=True,
            text=True,
            timeout=DEADLINE_SECONDS,
            check=False,
        )

    def test_a_test_that_passes_leaves_nothing(self):
        self.assertEqual(self.run_case("Case.Passes").returncode, 0)
        self.assertEqual(self.files(), [])

    def test_a_failure_leaves_its_files_and_the_command_that_repeats_it(self):
        failed = self.run_case(NAME, SKERRY_SEED="77", SKERRY_HOSTILE="1")
        self.assertEqual(failed.returncode, 1)
        endings = ["fst", "gtkw", "pcapng", "rec", "txt"]
        self.assertEqual(self.files(), [f"{NAME}.{ending}" for ending in endings])
        (command,) = re.findall("tools/bazel test //some:test .*", failed.stdout)
        self.assertEqual(
            (self.folder / f"{NAME}.txt").read_text(), f"The fabric's seed: 77\n{command}\n"
        )
        # The three packets and their ACK, and not the second fabric's one.
        self.assertEqual(self.skerry_json("check", f"{NAME}.pcapng")["icrc_ok"], 4)
        self.assertIn(
            "1", Waves(self.folder / f"{NAME}.fst").values("skerry1.rx_tvalid_i").values()
        )

        capture = (self.folder / f"{NAME}.pcapng").read_bytes()
        for path in self.folder.iterdir():
            path.unlink()
        (name,) = re.findall(r"--test_filter=(\S+)", command)
        self.run_case(name, **dict(re.findall(r"--test_env=(\w+)=(\S+)", command)))
        self.assertEqual((self.folder / f"{NAME}.pcapng").read_bytes(), capture)

    def test_a_test_that_is_killed_leaves_a_recording(self):
        self.run_case("Case.IsKilled")
        report = self.skerry_json("replay", "Case.IsKilled.rec")
        self.assertEqual(report["frames"], 4)
        self.assertIn("cut_ns", report)


if __name__ == "__main__":
    unittest.main()
