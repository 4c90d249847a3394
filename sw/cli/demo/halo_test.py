"""`skerry demo onesided`."""

import json
import unittest

from sw.cli.testing.command import CommandTest, long_run


class HaloDemoTest(CommandTest):
    def exchange(self, *flags):
        """Gives each NIC's counters."""
        outcome = self.skerry("demo", "onesided", "--stats", "stats.json", *flags)
        self.assertEqual(outcome.stderr, "")
        self.assertIn("All 4096 cells equal the serial result", outcome.stdout)
        stats = json.loads((self.folder / "stats.json").read_text())
        return [nic["counters"] for nic in stats["nics"].values()]

    def test_the_edges_go_through_four_nics_and_a_seed_repeats_the_capture(self):
        for capture in ["first", "second"]:
            counters = self.exchange("--pcap", capture)
        self.assertEqual(len(counters), 4)
        for nic in counters:
            self.assertGreaterEqual(nic["rx_requests"], 20 * (1 + 32 + 2))
            self.assertEqual(nic["tx_read_responses"], 32)
        self.assertEqual(
            (self.folder / "first").read_bytes(), (self.folder / "second").read_bytes()
        )

    def test_it_passes_on_a_lossy_link_and_a_hostile_host(self):
        (self.folder / "hostile.toml").write_text("hostile = true\n")
        counters = self.exchange("--fabric", "hostile.toml", "--loss", 0.02)
        self.assertGreater(min(nic["tx_resent"] for nic in counters), 0)

    @long_run
    def test_it_passes_whatever_is_lost(self):
        for seed in range(2, 6):
            self.exchange("--loss", 0.05, "--seed", seed)

    def test_a_dead_link_is_an_error(self):
        error = self.skerry("demo", "onesided", "--loss", 1, code=1).stderr
        self.assertIn("rank 1 is lost: its NIC does not answer", error)


if __name__ == "__main__":
    unittest.main()
