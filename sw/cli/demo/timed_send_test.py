"""`skerry demo timed-send`, judged by its capture."""

import re
import unittest

from sw.cli.testing.command import CommandTest
from tests.gpu.capture import read_frames


class TimedSendTest(CommandTest):
    def lateness(self, interval, *flags):
        """Of each burst in the capture, which the demo's table must agree with."""
        output = self.skerry("demo", "timed-send", "--pcap", "out.pcapng", *flags).stdout
        rows = [list(map(int, row)) for row in re.findall(r"(?m)^ +\d +(\d+) +(\d+) ", output)]
        frames = read_frames(self.folder / "out.pcapng")
        self.assertEqual(
            [(frame.number, frame.size) for frame in frames], [(n, 1024) for n in range(32)] * 8
        )
        starts = [frame.start for frame in frames[::32]]
        due = [rows[0][0] + burst * interval for burst in range(8)]
        self.assertEqual(rows, [list(pair) for pair in zip(due, starts, strict=True)])
        return [start - time for time, start in zip(due, starts, strict=True)]

    def test_no_burst_is_early_or_more_than_50_ns_late(self):
        for interval, flags in [(100_000, []), (7_000, ["--interval", 7])]:
            with self.subTest(interval):
                lateness = self.lateness(interval, *flags)
                self.assertGreaterEqual(min(lateness), 0)
                self.assertLessEqual(max(lateness), 50)

    def test_bursts_that_overlap_follow_each_other(self):
        lateness = self.lateness(1_000, "--interval", 1)
        self.assertEqual(lateness, sorted(lateness))
        self.assertGreater(lateness[-1], 10_000)

    def test_a_bad_interval_is_refused(self):
        for text in ["-1", "1.5", "1000001"]:
            self.assert_refused(f"not '{text}'", "demo", "timed-send", "--interval", text)
        self.assert_refused("--interval is for", "demo", "--interval", 5)


if __name__ == "__main__":
    unittest.main()
