"""`--timeline`, by the Trace Event Format's rules, and against tshark's view of the same run."""

import json
import subprocess
import time
import unittest
from bisect import bisect_right
from collections import Counter, defaultdict
from decimal import Decimal

from sw.cli.testing.command import DEADLINE_SECONDS, KIB, CommandTest, command_line


class Trace:
    def __init__(self, path):
        self.events = json.loads(path.read_text(), parse_float=Decimal)
        self.groups = {e["pid"]: e["args"]["name"] for e in self.named("process_name")}
        self.tracks = {e["tid"]: e["args"]["name"] for e in self.named("thread_name")}
        self.slices = [e for e in self.events if e["ph"] == "X"]

    def named(self, name):
        return [event for event in self.events if event["name"] == name]

    def on(self, track):
        return [event for event in self.slices if self.tracks[event["tid"]] == track]


class TimelineTest(CommandTest):
    def trace(self, name="t.json"):
        trace = Trace(self.folder / name)
        self.assert_well_formed(trace)
        return trace

    def assert_well_formed(self, trace):
        outermost = defaultdict(list)
        open_until = defaultdict(list)
        for event in sorted(trace.slices, key=lambda event: event["ts"]):
            self.assertIn(event["pid"], trace.groups)
            self.assertIn(event["tid"], trace.tracks)
            self.assertGreater(event["dur"], 0, event)
            stack, end = open_until[event["tid"]], event["ts"] + event["dur"]
            while stack and stack[-1] <= event["ts"]:
                stack.pop()
            if stack:
                self.assertLessEqual(end, stack[-1], f"it does not nest: {event}")
            else:
                outermost[event["tid"]].append((event["ts"], end))
            stack.append(end)

        arrows = defaultdict(list)
        for point in trace.named("cause"):
            arrows[point["id"]].append(point)
            slices = outermost[point["tid"]]
            begin, end = slices[bisect_right(slices, point["ts"], key=lambda it: it[0]) - 1]
            self.assertTrue(begin < point["ts"] < end, f"no slice holds {point}")
        for start, finish in arrows.values():
            self.assertEqual((start["ph"], finish["ph"]), ("s", "f"))
            self.assertLess(start["ts"], finish["ts"])

    def test_a_lossy_copy_shows_every_frame_and_retry_and_replays_to_the_same_file(self):
        self.random_file("in", 256 * KIB)
        files = ["--pcap=p", "--record=r", "--timeline=t.json", "--stats=s.json"]
        self.skerry("copy", "in", "out", "--mtu=1024", "--loss=0.03", *files)
        trace = self.trace()

        fields = ["frame.time_epoch", "frame.len", "infiniband.bth.psn", "frame.comment"]
        lines = subprocess.check_output(
            ["tshark", "-r", self.folder / "p", "-Tfields", *(f"-e{field}" for field in fields)],
            text=True,
        ).splitlines()
        captured = [
            (Decimal(seconds) * 1_000_000, int(size), psn, comment.startswith("lost"))
            for seconds, size, psn, comment in (line.split("\t") for line in lines)
        ]
        sent = sorted(trace.on("transmit"), key=lambda event: event["args"]["frame"])
        self.assertEqual(
            [
                (
                    event["ts"] + event["dur"],
                    event["args"]["bytes"],
                    str(event["args"].get("psn", "")),
                    event["name"].startswith("lost"),
                )
                for event in sent
            ],
            captured,
        )
        self.assertEqual(len(trace.on("receive")), sum(not lost for *_, lost in captured))

        counters = json.loads((self.folder / "s.json").read_text())["nics"]["skerry0"]["counters"]
        self.assertGreater(counters["tx_resent"], 0)
        self.assertEqual(sum("resent" in event["name"] for event in sent), counters["tx_resent"])
        marks = Counter(e["name"] for e in trace.events if trace.tracks.get(e["tid"]) == "troubles")
        self.assertEqual(marks["retry: sequence NAK"], counters["rx_sequence_naks"])
        self.assertEqual(marks["retry: time-out"], counters["timeouts"])
        self.assertEqual(sum(write["args"]["bytes"] for write in trace.named("WRITE")), 256 * KIB)
        self.assertEqual(len(trace.named("WRITE from skerry0")), len(trace.named("WRITE")))

        self.skerry("replay", "r", "--timeline=again.json")
        self.assertEqual(Trace(self.folder / "again.json").events, trace.events)

    def test_a_read_is_said_to_time_out_only_when_the_nic_counts_that(self):
        self.random_file("in", 1024 * KIB)
        files = ["--timeline=t.json", "--stats=s.json"]
        self.skerry("copy", "in", "out", "--op=read", "--loss=0.05", *files)
        trace = self.trace()
        counters = json.loads((self.folder / "s.json").read_text())["nics"]["skerry1"]["counters"]
        marks = Counter(e["name"] for e in trace.events if trace.tracks.get(e["tid"]) == "troubles")
        self.assertGreater(marks["retry: missing response"], 0)
        self.assertEqual(marks["retry: time-out"], counters["timeouts"])

    def test_the_demo_shows_each_of_its_steps(self):
        self.skerry("demo", "--timeline", "t.json")
        trace = self.trace()
        self.assertLessEqual(
            {"WRITE", "READ", "SEND", "WRITE: remote access error", "retrying"},
            {event["name"] for event in trace.on("send queue")},
        )
        self.assertIn("placing", {event["name"] for event in trace.on("receive queue")})

    def test_a_fabric_that_serves_programs_writes_one(self):
        self.skerry("run", "--timeline", "t.json", "--", "true")
        self.trace()

    def test_a_run_that_is_killed_leaves_a_whole_file(self):
        path = self.folder / "t.json"
        with subprocess.Popen(command_line("bench", "lossy_gbps", "--timeline", path)) as bench:
            deadline = time.monotonic() + DEADLINE_SECONDS
            while not path.exists() or path.stat().st_size < 10 * KIB:
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.05)
            bench.kill()
        self.assertGreater(len(json.loads(path.read_text())), 50)

    def test_a_pipe_gets_a_whole_file(self):
        outcome = self.skerry("copy", "/dev/null", "out", "--timeline", "/dev/stderr")
        self.assertIn("power-up", {event["name"] for event in json.loads(outcome.stderr)})

    def test_a_file_that_cannot_be_written_is_named(self):
        self.assert_refused("no/such/t.json", "demo", "--timeline", "no/such/t.json")
        self.assert_refused("No space left", "demo", "--timeline", "/dev/full")
        self.assert_refused("--timeline", "demo", "--timeline", "same", "--pcap", "same")


if __name__ == "__main__":
    unittest.main()
