"""`skerry demo pingpong`. The example's own test gives its players wrong values."""

import json
import re
import unittest

from sw.cli.testing.command import CommandTest, long_run

LINE = r"(p[io]ng) on skerry\d  ok  100 values checked in (\d+) \w+; dma_reads 0, dma_writes 0\n"


class PingPongTest(CommandTest):
    def play(self, *flags):
        """Gives the activations of each thread, and each NIC's counters."""
        outcome = self.skerry("demo", "pingpong", "--stats", "stats.json", *flags)
        self.assertEqual(outcome.stderr, "")
        lines = re.findall(LINE, outcome.stdout)
        self.assertEqual([name for name, _ in lines], ["ping", "pong"] * 2, outcome.stdout)
        stats = json.loads((self.folder / "stats.json").read_text())
        return [int(count) for _, count in lines], [
            nic["counters"] for nic in stats["nics"].values()
        ]

    def test_only_the_second_version_is_activated_for_each_message(self):
        activations, counters = self.play()
        self.assertEqual(activations[:2], [1, 1])
        self.assertGreaterEqual(min(activations[2:]), 100)
        self.assertEqual([nic["rx_requests"] for nic in counters], [200, 200])

    def test_it_passes_on_a_lossy_link_and_a_hostile_host(self):
        (self.folder / "hostile.toml").write_text("hostile = true\n")
        _, counters = self.play("--fabric", "hostile.toml", "--loss", 0.05)
        self.assertGreater(min(nic["tx_resent"] for nic in counters), 0)

    @long_run
    def test_it_passes_whatever_is_lost(self):
        for seed in range(2, 8):
            self.play("--loss", 0.05, "--seed", seed)

    def test_a_dead_link_is_an_error(self):
        error = self.skerry("demo", "pingpong", "--loss", 1, code=1).stderr
        self.assertRegex(error, "polling version failed: ping: after 0 messages.*retr")

    def test_another_name_is_refused(self):
        self.assert_refused(
            "NAME must be tour, pingpong, onesided or timed-send, not 'pong'", "demo", "pong"
        )


if __name__ == "__main__":
    unittest.main()
