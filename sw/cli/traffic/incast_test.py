"""`skerry bench incast`, and through it the shipped algorithms on the RTL."""

import csv
import unittest
from xml.etree import ElementTree

from sw.cli.testing.command import CommandTest, long_run

PAYLOAD_SHARE = 1024 / (1024 + 82)
TIMELY_SETTING = ["--senders", 10, "--gbps", 10, "--receiver-gbps", 20, "--xoff", "250KB"]
UNEQUAL = """
version = 1
nic = [{link = {gbps = 10}}, {link = {gbps = 30}}, {link = {gbps = 100}}]
"""


class IncastTest(CommandTest):
    def incast(self, *words):
        return self.skerry_json("bench", "incast", *words)

    def assert_dcqcn_meets_its_goal(self, figures):
        self.assertGreaterEqual(figures["utilisation"], 0.95, figures)
        self.assertGreaterEqual(figures["jain_index"], 0.95, figures)
        self.assertLessEqual(figures["queue_p95_bytes"], 100_000, figures)
        self.assertEqual((figures["drops"], figures["pause_frames"]), (0, 0))

    def assert_timely_meets_its_goal(self, timely, paused):
        self.assertAlmostEqual(paused["rtt_p99_ns"], 1_000_000, delta=100_000)
        self.assertLessEqual(5 * timely["rtt_p99_ns"], paused["rtt_p99_ns"], timely)
        self.assertGreaterEqual(timely["throughput_gbps"], 0.9 * paused["throughput_gbps"], timely)

    def test_flow_control_alone_fills_the_link_and_the_queue(self):
        figures = self.incast(
            *("--cc", "none", "--senders", 3, "--xoff", "200KB", "--duration", "450us"),
            *("--csv", "curves.csv", "--plot", "curves.svg", "--interval", "50us"),
        )
        self.assertAlmostEqual(figures["utilisation"], 1, delta=0.002)
        self.assertAlmostEqual(figures["throughput_gbps"], 40 * PAYLOAD_SHARE, delta=0.1)
        self.assertGreater(figures["jain_index"], 0.99)
        self.assertAlmostEqual(figures["queue_p95_bytes"], 3 * 200_000, delta=60_000)
        self.assertAlmostEqual(
            figures["rtt_p99_ns"], 8 * figures["queue_p95_bytes"] / 40, delta=9000
        )
        self.assertGreater(figures["pause_frames"], 0)
        self.assertEqual(figures["drops"], 0)

        rows = list(csv.DictReader((self.folder / "curves.csv").read_text().splitlines()))
        self.assertEqual([int(row["time_us"]) for row in rows], list(range(0, 450, 50)))
        self.assertEqual(
            len(ElementTree.parse(self.folder / "curves.svg").findall("{*}polyline")), 4
        )

    def test_unequal_shares_lower_the_jain_index(self):
        (self.folder / "fabric.toml").write_text(UNEQUAL)
        figures = self.incast("--fabric", "fabric.toml", "--duration", "150us")
        self.assertEqual(
            [round(flow["gbps"] / PAYLOAD_SHARE) for flow in figures["flows"]], [10, 30]
        )
        self.assertAlmostEqual(figures["jain_index"], 0.8, delta=0.01)
        self.assertAlmostEqual(figures["utilisation"], 0.4, delta=0.01)

    def test_frames_behind_a_drop_are_of_no_use(self):
        figures = self.incast(
            *("--cc", "none", "--senders", 2, "--duration", "200us"),
            *("--pfc", "off", "--buffer", "128KiB"),
        )
        self.assertGreater(figures["drops"], 0)
        self.assertEqual(figures["pause_frames"], 0)
        self.assertLess(figures["utilisation"], 0.9)

    def test_dcqcn_shares_the_link_with_a_short_queue(self):
        # A floor a little below the fair share spares the long climb after the start at line rate.
        figures = self.incast(
            *("--senders", 4, "--gbps", 20, "--duration", "4ms", "--warm-up", "2ms"),
            *("--param", "min_rate=230000"),
        )
        self.assert_dcqcn_meets_its_goal(figures)

    def test_timely_cuts_the_round_trip_of_flow_control(self):
        # A start a little above the fair share spares the long climb.
        start = ["--param", "initial_rate=220000"]
        self.assert_timely_meets_its_goal(
            self.incast(*TIMELY_SETTING, "--cc", "timely", *start, "--duration", "3ms"),
            self.incast(*TIMELY_SETTING, "--cc", "none", "--duration", "1500us"),
        )

    def test_the_template_keeps_the_round_trip_near_its_target(self):
        figures = self.incast(
            *("--cc", "rtt", "--param", "base_rtt_ns=30000"),
            *("--senders", 2, "--gbps", 10, "--duration", "1500us"),
        )
        self.assertAlmostEqual(figures["rtt_mean_ns"], 30_000, delta=12_000)
        self.assertGreater(figures["utilisation"], 0.9)

    def test_a_wrong_option_is_named_and_nothing_is_written(self):
        for cause, words in [
            ("--senders must be", ["--senders", 0]),
            ("--duration must be a time", ["--duration", 30]),
            ("--warm-up must be less than --duration", ["--warm-up", "30ms"]),
            ("--pmax must be a fraction", ["--pmax", "5%"]),
            ("--kmax", ["--kmin", "300KB"]),
            ("--param must be", ["--param", "g"]),
            ("no parameter 'gain'", ["--param", "gain=1"]),
            ("byte_counter", ["--param", "byte_counter=1"]),
            ("t_low_ns must not exceed", ["--cc", "timely", "--param", "t_high_ns=5"]),
            ("cubic", ["--cc", "cubic"]),
            ("nowhere/x.csv", ["--csv", "nowhere/x.csv"]),
        ]:
            with self.subTest(words):
                self.assert_refused(cause, "bench", "incast", "--plot", "x.svg", *words)
        self.assert_refused("cannot come before incast", "bench", "rate", "incast")
        self.assertEqual(self.files(), [])

    @long_run
    def test_the_default_incast_meets_the_goal_of_dcqcn(self):
        self.assert_dcqcn_meets_its_goal(self.incast())
        unruled = self.incast("--cc", "none", "--duration", "3ms")
        self.assertGreater(unruled["queue_p95_bytes"], 500_000)

    @long_run
    def test_ten_flows_meet_the_goal_of_timely(self):
        self.assert_timely_meets_its_goal(
            self.incast(*TIMELY_SETTING, "--cc", "timely"),
            self.incast(*TIMELY_SETTING, "--cc", "none", "--duration", "6ms"),
        )


if __name__ == "__main__":
    unittest.main()
