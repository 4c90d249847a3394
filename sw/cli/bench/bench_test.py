"""`skerry bench` measures what it names. Only simulated times are held to a goal."""

import json
import re
import unittest

from sw.cli.testing.command import CommandTest, long_run

# What the reference platform's link and PCIe allow at most, rounded up.
CEILINGS = {
    "write_gbps": 98.1,
    "read_gbps": 98.1,
    "send_gbps": 98.1,
    "duplex_gbps": 98.1,
    "lossy_gbps": 98.1,
    "write_mops": 77.5,
    "send_mops": 86,
    "read_mops": 83.7,
    "many_qp_mops": 77.5,
    "write_mops_32_reads": 77.5,
}
LEAST_WRITE_NS = 1020


def counters_in(text):
    """Maps each counter's name to what it moved by on the two NICs."""
    rows = re.findall(r"^ +(\w+) +(\d+) +(\d+)$", text, re.MULTILINE)
    return {name: (int(first), int(second)) for name, first, second in rows}


class BenchTest(CommandTest):
    def measure(self, name):
        outcome = self.skerry("bench", name, "--counters", "--json")
        figures = json.loads(outcome.stdout)
        self.assertEqual(list(figures), [name])
        self.assertTrue(0 < figures[name] <= CEILINGS[name], figures)
        return counters_in(outcome.stderr)

    def test_latency_is_no_less_than_the_platform_allows(self):
        figures = self.skerry_json("bench", "latency")
        self.assertEqual(list(figures), ["write_ns"])
        self.assertGreaterEqual(figures["write_ns"], LEAST_WRITE_NS)
        text = self.skerry("bench", "latency", "--pcap", "wire").stdout
        self.assertRegex(text, rf"simulated.*\n +write_ns +{figures['write_ns']:.0f} ns")
        self.assertEqual(self.skerry_json("check", "wire")["icrc_ok"], 2 * 31)

    def test_large_reads_are_answered_in_packets_of_4096_bytes(self):
        counters = self.measure("read_gbps")
        self.assertEqual(counters["tx_read_responses"][1], 256 * counters["completions"][0])

    def test_small_sends_go_32_to_a_doorbell_and_a_completion(self):
        counters = self.measure("send_mops")
        self.assertEqual(counters["rx_requests"][1], 32 * counters["completions"][0])
        self.assertEqual(counters["rx_requests"][1], counters["completions"][1])
        self.assertNotIn("tx_rnr_naks", counters)

    def test_duplex_writes_go_both_ways(self):
        for packets in self.measure("duplex_gbps")["rx_requests"]:
            self.assertGreaterEqual(packets, 5 * 256)

    def test_writes_on_many_queue_pairs_go_8_to_a_doorbell(self):
        counters = self.measure("many_qp_mops")
        self.assertEqual(counters["rx_requests"][1], 8 * counters["completions"][0])

    def test_the_cores_play_the_hosts_game_in_at_most_half_the_simulated_time(self):
        outcome = self.skerry("bench", "cores", "--counters", "--json")
        figures = json.loads(outcome.stdout)
        self.assertEqual(list(figures), ["nic_round_trip_ns", "host_round_trip_ns"])
        self.assertGreaterEqual(figures["host_round_trip_ns"], 2 * LEAST_WRITE_NS)
        self.assertTrue(0 < figures["nic_round_trip_ns"] <= figures["host_round_trip_ns"] / 2)
        self.assertEqual(
            re.findall(r"rx_requests +(\d+) +(\d+)", outcome.stderr), [("100", "100")] * 2
        )
        self.assertNotIn("tx_rnr_naks", outcome.stderr)

    def test_raw_frames_fill_the_link_and_all_arrive(self):
        outcome = self.skerry("bench", "raw", "--counters", "--json")
        figures = json.loads(outcome.stdout)
        self.assertEqual(list(figures), ["raw_line_share", "raw_mpps"])
        self.assertTrue(0.99 <= figures["raw_line_share"] <= 1, figures)
        self.assertTrue(50 <= figures["raw_mpps"] <= 100e3 / 8 / (64 + 24), figures)
        self.assertEqual(
            re.findall(r"rx_steered_frames +0 +(\d+)", outcome.stderr), ["5120", "17408"]
        )

    def test_puts_and_gets_cost_no_more_simulated_time_than_raw_verbs(self):
        outcome = self.skerry("bench", "onesided", "--counters", "--json")
        figures = json.loads(outcome.stdout)
        for name, raw, margin in [
            ("put_gbps", "raw_write_gbps", 0.02),
            ("get_gbps", "raw_read_gbps", 0.02),
            ("put_ns", "raw_write_ns", 0.05),
        ]:
            self.assertAlmostEqual(figures[name] / figures[raw], 1, delta=margin, msg=figures)
        responses = re.findall(r"tx_read_responses +0 +(\d+)", outcome.stderr)
        self.assertEqual(responses, [str(6 * 256)] * 2)

    def test_a_dead_link_gives_no_figure(self):
        report = self.skerry_json("bench", "latency", "--loss", 1, code=1)
        self.assertEqual(list(report), ["error"])
        self.assertIn("write_ns", report["error"])

    @long_run
    def test_the_default_is_bandwidth_rate_and_latency(self):
        figures = self.skerry_json("bench")
        self.assertEqual(list(figures), [*CEILINGS, "write_ns"])
        for name, ceiling in CEILINGS.items():
            self.assertTrue(0 < figures[name] <= ceiling, figures)
        self.assertLess(figures["lossy_gbps"], figures["write_gbps"])

    def test_the_simulator_reports_its_own_speed(self):
        figures = self.skerry_json("bench", "simulator")
        self.assertEqual(list(figures), ["cycles_per_second", "model_share"])
        self.assertGreater(figures["cycles_per_second"], 0)
        self.assertTrue(0 < figures["model_share"] < 1, figures)


if __name__ == "__main__":
    unittest.main()
