"""`skerry bench --device`. How fast a daemon's NICs are depends on the machine, so is not asked."""

import json
import re
import unittest

from sw.cli.testing.command import long_run
from tests.hosts.two_hosts import TwoHostsTest

BANDWIDTHS = ["write_gbps", "read_gbps", "send_gbps", "duplex_gbps"]
RATES = ["write_mops", "send_mops", "read_mops", "many_qp_mops"]


class BenchTest(TwoHostsTest):
    def setUp(self):
        super().setUp()
        self.serve()

    def between_hosts(self, *names):
        """Returns the figures, and what the listener's counters moved by in its last run."""
        listener, address = self.listen("bench", "--json", "--counters")
        figures = self.skerry_json("bench", *names, "--device", "skerry0", "--peer", address)
        output, errors = self.finish(listener)
        self.assertEqual(json.loads(output), figures)
        self.assertIn("these figures are simulated", errors)
        # The link's own limits, and the least latency of the platform.
        for name, figure in figures.items():
            self.assertTrue(figure > 1000 if name == "write_ns" else 0 < figure < 99, figures)
        rows = re.findall(r"^ +(\w+) +(\d+)$", errors.rpartition("skerry1")[2], re.MULTILINE)
        return figures, {name: int(count) for name, count in rows}

    def test_small_sends_complete_at_the_listener(self):
        figures, counters = self.between_hosts("send_mops")
        self.assertEqual(list(figures), ["send_mops"])
        self.assertGreaterEqual(counters["completions"], 16_384)

    def test_reads_are_answered_by_the_listener(self):
        _, counters = self.between_hosts("read_mops")
        self.assertGreaterEqual(counters["tx_read_responses"], 16_384)

    def test_duplex_writes_go_both_ways(self):
        _, counters = self.between_hosts("duplex_gbps")
        self.assertGreaterEqual(counters["completions"], 5)
        self.assertGreaterEqual(counters["rx_requests"], 5 * 256)

    def test_the_listener_returns_each_ball(self):
        _, counters = self.between_hosts("latency")
        self.assertGreater(counters["completions"], 31)
        self.assertEqual(counters["completions"], counters["rx_requests"])

    def test_one_nic_says_that_it_uses_loopback(self):
        outcome = self.skerry("bench", "write_mops", "latency", "--device", "skerry0")
        self.assertIn("skerry0 uses loopback", outcome.stderr)
        kind = r"\(simulated, by the NIC's clock, in loopback\)"
        self.assertRegex(
            outcome.stdout, rf"\Arate {kind}\n +write_mops .*\nlatency {kind}\n +write_ns .*\n\Z"
        )

    @long_run
    def test_the_default_is_all_that_a_device_can_measure(self):
        names = [*BANDWIDTHS, *RATES, "write_ns"]
        self.assertEqual(list(self.between_hosts()[0]), names)
        self.assertEqual(list(self.skerry_json("bench", "--device", "skerry1")), names)


if __name__ == "__main__":
    unittest.main()
