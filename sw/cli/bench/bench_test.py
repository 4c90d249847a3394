"""`skerry bench` measures what it names. Only simulated times are held to a goal."""

import csv
import json
import re
import unittest
from xml.etree import ElementTree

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
LEAST_PUSHED_WRITE_NS = 580


def limits_in(text):
    """Maps each figure's name to its value and its limit."""
    rows = re.findall(r"^  (\w+) +([\d.]+) .*limit ([\d.]+)", text, re.MULTILINE)
    return {name: (float(value), float(limit)) for name, value, limit in rows}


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
        self.assertEqual(list(figures), ["write_ns", "pushed_write_ns"])
        self.assertTrue(LEAST_WRITE_NS <= figures["write_ns"] <= 1220, figures)
        self.assertTrue(LEAST_PUSHED_WRITE_NS <= figures["pushed_write_ns"] <= 850, figures)
        text = self.skerry("bench", "latency", "--pcap", "wire").stdout
        self.assertRegex(text, rf"simulated.*\n +write_ns +{figures['write_ns']:.0f} ns")
        self.assertEqual(self.skerry_json("check", "wire")["icrc_ok"], 2 * 2 * 31)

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

    def assert_limits(self, fabric, **expected):
        (self.folder / "fabric.toml").write_text(f"version = 1\n{fabric}")
        figures = limits_in(self.skerry("bench", *expected, "--fabric", "fabric.toml").stdout)
        self.assertEqual({name: limit for name, (_, limit) in figures.items()}, expected)
        for name, (value, limit) in figures.items():
            share = limit / value if name.endswith("_ns") else value / limit
            self.assertTrue(0.6 < share <= 1.005, figures)

    def test_the_limits_are_those_of_the_reference_platform(self):
        self.assert_limits(
            "", duplex_gbps=97.91, read_mops=83.33, write_mops_32_reads=60.24, write_ns=1018
        )
        self.assert_limits("", pushed_write_ns=582)

    def test_the_limits_follow_the_link_pcie_and_the_switch(self):
        # 64 of 162 bytes on the link; two cables, a switch, and 106 bytes sent twice.
        self.assert_limits(
            "link = {gbps = 50, latency_ns = 100}\nswitch = {latency_ns = 400}",
            write_64_gbps=19.75,
            write_ns=1000 + 200 + 400 + 34,
        )
        # 16 transactions of 280 bytes, and an eighth of two more for the descriptors.
        self.assert_limits("pcie = {gbps = 64}", write_4096_gbps=57.61)
        # 128 READs in a round trip of 2 x (5,000 + 6.56) + 500 ns.
        self.assert_limits("link = {latency_ns = 5000}", read_256_gbps=24.93)

    def test_the_plot_and_the_table_hold_the_sizes_that_were_measured(self):
        names = ["write_64_gbps", "write_4096_gbps", "read_256_gbps"]
        figures = self.skerry_json("bench", *names, "--plot", "a.svg", "--csv", "a.csv")
        rows = list(csv.DictReader((self.folder / "a.csv").read_text().splitlines()))
        self.assertEqual(
            [(row["operation"], row["message_bytes"], row["limit_gbps"]) for row in rows],
            [("WRITE", "64", "39.5062"), ("WRITE", "4096", "97.6633"), ("READ", "256", "74.8538")],
        )
        for name, row in zip(names, rows, strict=True):
            self.assertAlmostEqual(float(row["gbps"]), figures[name], delta=0.006)
        self.assertAlmostEqual(float(rows[0]["mops"]), figures[names[0]] / 0.512, delta=0.02)

        # The upper panel is 700 by 200 pixels from (60, 64), and its scale ends at 100.
        dots = ElementTree.parse(self.folder / "a.svg").findall("{*}circle")
        self.assertEqual(len(dots), 2 * len(names))
        for dot, name, x in zip(dots, names, [60, 760, 60 + 700 / 3], strict=False):
            self.assertAlmostEqual(float(dot.get("cx")), x, delta=0.1)
            self.assertAlmostEqual(float(dot.get("cy")), 264 - 2 * figures[name], delta=0.1)

    def test_a_plot_that_cannot_be_made_is_refused_at_once(self):
        for cause, words in [
            ("nowhere/a.svg", ["--plot", "nowhere/a.svg"]),
            ("same file", ["--plot", "a", "--csv", "a"]),
            ("--device", ["--plot", "a", "--device", "skerry0"]),
            ("--plot cannot come before incast", ["--plot", "a", "incast"]),
        ]:
            environment = {"SKERRY_SOCKET": str(self.folder / "socket")}
            self.assert_refused(cause, "bench", *words, env=environment)
        self.skerry("bench", "latency", "--plot", "a.svg", "--loss", 1, code=1)
        self.assertEqual(self.files(), [])

    @long_run
    def test_a_plot_adds_the_suite_of_sizes(self):
        figures = limits_in(self.skerry("bench", "latency", "--plot", "a.svg").stdout)
        self.assertEqual(len(figures), 2 + 3 * 10)
        self.assertEqual(len(ElementTree.parse(self.folder / "a.svg").findall("{*}circle")), 2 * 30)

    @long_run
    def test_every_queue_pair_of_the_nic_takes_its_turns(self):
        outcome = self.skerry("bench", "scale", "--counters", "--json")
        self.assertTrue(0 < json.loads(outcome.stdout)["all_qp_mops"] <= 77.5, outcome.stdout)
        self.assertGreaterEqual(counters_in(outcome.stderr)["completions"][0], 3 * 1024)

    def test_a_dead_link_gives_no_figure(self):
        report = self.skerry_json("bench", "latency", "--loss", 1, code=1)
        self.assertEqual(list(report), ["error"])
        self.assertIn("write_ns", report["error"])

    @long_run
    def test_the_default_is_bandwidth_rate_and_latency(self):
        figures = self.skerry_json("bench")
        self.assertEqual(list(figures), [*CEILINGS, "write_ns", "pushed_write_ns"])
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
