"""The halo exchange as four processes on a daemon's NICs."""

import unittest
from pathlib import Path

from sw.cli.testing.command import CommandTest

HALO = Path("sw/examples/halo/halo").absolute()
ALL_RANKS = """
for rank in 0 1 2 3; do "$0" $rank skerry$rank . & ranks="$ranks $!"; done
for rank in $ranks; do wait $rank || exit; done
"""


class HaloTest(CommandTest):
    def test_four_processes_get_the_serial_result(self):
        outcome = self.skerry("run", "--nics", 4, "--", "sh", "-c", ALL_RANKS, HALO)
        self.assertEqual(outcome.stdout, "After 20 steps the plate equals the serial one.\n")

    def test_a_folder_that_was_used_or_is_missing_is_named(self):
        (self.folder / "rank0").touch()
        for folder, cause in [(".", "'./rank0' is left"), ("none", "cannot write 'none/rank0'")]:
            self.assertIn(
                cause, self.skerry("run", "--", HALO, 0, "skerry0", folder, code=1).stderr
            )


if __name__ == "__main__":
    unittest.main()
