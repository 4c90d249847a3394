"""`skerry bench traffic`. flow_file_test has the ways to write its file."""

import csv
import unittest
from xml.etree import ElementTree

from sw.cli.testing.command import CommandTest

HEADER = "source,destination,bytes,start,algorithm\n"
WIRE_BYTES_PER_PAYLOAD_BYTE = (1024 + 82) / 1024

TWO_SWITCHES = """
version = 1
switches = ["left", "right"]
trunk = [{from = "left", to = "right", link = {gbps = 10}}]
nic = [{name = "a", switch = "left"}, {name = "b", switch = "right"}]
"""


def wire_ns(payload_bytes, gbps):
    return 8 * payload_bytes * WIRE_BYTES_PER_PAYLOAD_BYTE / gbps


class TrafficTest(CommandTest):
    def flows(self, rows):
        (self.folder / "flows.csv").write_text(HEADER + rows)
        return "bench", "traffic", "--flows", "flows.csv"

    def table(self, name):
        return list(csv.DictReader((self.folder / name).read_text().splitlines()))

    def test_a_flow_takes_its_time_on_the_wire_from_its_own_start(self):
        command = self.flows("0,1,300 KB,2 s,\nskerry1,skerry0,0,0,\n1,2,1,10 us,\n")
        flows = self.skerry_json(*command, "--out", "times.csv")["flows"]
        self.assertEqual([flow["start_ns"] for flow in flows], [2 * 10**9, 0, 10_000])
        for flow in flows:
            self.assertTrue(0 < flow["completion_ns"] - wire_ns(flow["bytes"], 40) < 5000, flow)
        self.assertEqual(
            [int(row["completion_ns"]) for row in self.table("times.csv")],
            [flow["completion_ns"] for flow in flows],
        )

    def test_an_uncongested_flow_is_as_fast_under_dcqcn_as_under_none(self):
        command = self.flows("0,1,1 MiB,0,\n")
        governed, free = (
            self.skerry_json(*command, "--gbps", 100, "--mtu", 4096, "--cc", name)
            for name in ["dcqcn", "none"]
        )
        self.assertEqual(governed["flows"][0]["algorithm"], "dcqcn")
        self.assertEqual(governed["completion_p50_ns"], free["completion_p50_ns"])
        self.assertEqual({counter["value"] for counter in governed["counters"]}, {0})

    def test_each_flow_has_its_own_algorithm(self):
        command = self.flows("0,1,100 KB,0,rtt\n0,2,100 KB,0,TIMELY\n3,4,100 KB,0,none\n")
        report = self.skerry_json(
            *command,
            *("--param", f"rtt.initial_rate={2**20 // 4}", "--param", "increase=1"),
            *("--param", f"timely.initial_rate={2**20 // 2}", "--param", "delta=1"),
        )
        for flow, gbps in zip(report["flows"], [10, 20, 40], strict=True):
            self.assertAlmostEqual(flow["completion_ns"], wire_ns(100_000, gbps), delta=5000)

    def test_the_curves_hold_every_byte_and_the_queue_of_a_slow_trunk(self):
        (self.folder / "fabric.toml").write_text(TWO_SWITCHES)
        command = self.flows("a,b,200 KB,0,none\n")
        report = self.skerry_json(
            *command, "--fabric", "fabric.toml", "--csv", "curves.csv", "--plot", "curves.svg"
        )
        self.assertAlmostEqual(report["completion_p50_ns"], wire_ns(200_000, 10), delta=5000)
        rows = self.table("curves.csv")
        interval_ns = 1000 * float(rows[1]["time_us"])
        sent = sum(float(row["flow1_gbps"]) * interval_ns / 8 for row in rows)
        self.assertAlmostEqual(sent, 200_000, delta=100)
        # The frames come ten times as fast as they leave.
        peak = max(int(row["queue_bytes"]) for row in rows)
        self.assertAlmostEqual(peak, 0.9 * 200_000 * (1024 + 58) / 1024, delta=3000)
        self.assertAlmostEqual(report["queue_p95_bytes"], 0.95 * peak, delta=3000)
        self.assertAlmostEqual(report["rtt_p99_ns"], wire_ns(0.9 * 200_000, 10), delta=5000)
        plot = ElementTree.parse(self.folder / "curves.svg").getroot()
        self.assertIn("Queue of left towards right", "".join(plot.itertext()))

    def test_a_fault_names_the_line_and_leaves_the_files_alone(self):
        (self.folder / "times.csv").write_text("earlier")
        for cause, row in [
            ("flows.csv: line 3: bytes 'many'", "0,1,many,0,"),
            ("flows.csv: line 3: source '64' is no NIC", "64,1,1,0,"),
            ("flows.csv: line 3: .*'cubic'", "0,1,1,0,cubic"),
            ("flows.csv: line 3: .*absent.elf", "0,1,1,0,absent.elf"),
        ]:
            command = self.flows(f"0,1,1,0,\n{row}\n")
            self.assertRegex(self.skerry(*command, "--out", "times.csv", code=2).stderr, cause)
        self.assertEqual((self.folder / "times.csv").read_text(), "earlier")
        self.assert_refused("same file", *command, "--csv", "flows.csv")
        self.assert_refused("absent.csv", "bench", "traffic", "--flows", "absent.csv")
        self.assert_refused("--flows", "bench", "traffic")

    def test_a_flow_that_fails_is_named(self):
        outcome = self.skerry(*self.flows("0,1,1,0,\n"), "--loss", 1, code=1)
        self.assertIn("line 2: a WRITE completed with the status", outcome.stderr)


if __name__ == "__main__":
    unittest.main()
