"""`skerry cc` on a running daemon, and `--cc` under unmodified programs."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from subprocess import PIPE

from sw.cli.testing.command import SKERRY, CommandTest
from tests.conformance.fabric_case import FabricCase
from tests.daemon.jobs import RUN_FAILED, JobTest

LATE_RECEIVER = Path("tests/status/late_receiver").absolute()
WITNESS = Path("sw/firmware/congestion/testing/witness.elf").absolute()
CONFORMANCE = Path("tests/conformance").absolute()
ECE_CONNECTIONS = Path("tests/congestion/ece_connections.py").absolute()
DEBIAN_PYTHON = "/usr/bin/python3"
TRANSMIT_EVENT, ACK_EVENT, LOOPS = 8, 16, 5


class CcTest(JobTest):
    def setUp(self):
        super().setUp()
        self.socket = self.folder / "socket"
        self.environment = os.environ | {"SKERRY_SOCKET": str(self.socket)}

    def serve(self, *words):
        daemon = self.start("serve", "--socket", self.socket, *words)
        self.read_until(daemon.stdout.fileno(), b"\nready at ")

    def cc(self, *words):
        return self.skerry("cc", *words, "--socket", self.socket).stdout

    def devices(self, *words):
        return self.skerry_json("cc", *words, env=self.environment)["devices"]

    def witness(self, *words):
        [algorithm] = self.devices(*words, "--device", "skerry0")[0]["algorithms"]
        return algorithm

    def test_it_loads_tunes_and_reads_while_another_process_sends(self):
        self.serve()
        self.assertIn("skerry1: new connections get dcqcn, in slot 15\n", self.cc())
        self.assertIn("'skerry cc use 2'", self.cc("load", WITNESS, "--slot", 2))
        self.assertEqual([nic["default_slot"] for nic in self.devices("use", "witness")], [2, 2])

        # It resends for as long as no receive is posted.
        program = self.enterContext(
            subprocess.Popen(
                [LATE_RECEIVER], stdin=PIPE, stdout=PIPE, bufsize=0, env=self.environment
            )
        )
        qpn = int(self.read_line(program))
        program.stdin.write(b"send\n")
        self.assertEqual(self.read_line(program), "send")
        self.eventually(lambda: self.witness("counters", "witness")["counters"]["nacks"] > 0)
        counters = self.witness("counters", 2, "last_qpn", "starts", "--clear")["counters"]
        self.assertEqual(counters, {"last_qpn": qpn, "starts": 1})
        self.assertRegex(self.cc("counters", 2, "starts"), r"\n  starts +0 ")

        self.assertRegex(self.cc("set", "probe_format=0x10"), r"\n  probe_format +16 +0 +0 to 255 ")
        self.cc("set", "witness", "vice", LOOPS, f"acts_on={TRANSMIT_EVENT}")
        self.eventually(lambda: self.witness("get", "witness")["fault"])
        self.assertRegex(self.cc("list"), rf"witness was stopped: .* transmit event of QP {qpn}\.")
        status = self.skerry("status", env=self.environment).stdout
        self.assertIn("skerry0: witness in slot 2 was stopped", status)

        program.stdin.write(b"receive\n")
        self.assertEqual(self.read_line(program), "receive")
        self.assertEqual([nic["default_slot"] for nic in self.devices("unload", 2)], [15, 15])

    def test_bad_input_is_named_and_changes_nothing(self):
        self.serve("--cc", "timely")
        before = self.devices()
        self.assertEqual(before[0]["default_slot"], 0)
        self.random_file("noise.elf", 20_000)
        for cause, words in [
            ("g is 0", ["set", "dcqcn", "min_rate=2000", "g=0"]),
            ("g must be a whole number", ["set", "dcqcn", "g=-1"]),
            ("'g' lacks its value", ["set", "dcqcn", "g"]),
            ("dcqcn has no parameter 'gee', only g, ", ["set", "dcqcn", "gee=1"]),
            ("timely has no counter 'x'", ["counters", "timely", "x", "--clear"]),
            ("'rtt' is not loaded, only timely in slot 0", ["get", "rtt"]),
            ("cannot load 'noise.elf': it is not an ELF file", ["load", "noise.elf", "--slot", 0]),
            ("'missing.elf' is neither a file", ["use", "missing.elf"]),
            ("--slot must be a slot from 0 to 7", ["load", "rtt", "--slot", 15]),
            ("built-in", ["unload", "dcqcn"]),
            ("cnp_dscp is 64", ["port", "ecn=0", "cnp_dscp=64"]),
            ("no device 'skerry7'", ["--device", "skerry7"]),
            ("ACTION must be", ["lode", "rtt"]),
        ]:
            with self.subTest(words):
                self.assert_refused(cause, "cc", *words, env=self.environment)
        self.assertEqual(self.devices(), before)

    def test_one_device_may_differ(self):
        self.serve()
        self.cc("use", "none", "--device", "skerry1")
        self.cc("port", "cnp_interval_ns=4000", "pause_sent=0x08", "--device", "skerry0")
        first, second = self.devices()
        self.assertEqual((first["default_slot"], second["default_slot"]), (15, None))
        self.assertEqual((first["port"]["cnp_interval_ns"], first["port"]["pause_sent"]), (4000, 8))
        self.assertEqual(second["port"]["cnp_interval_ns"], 50_000)

    def test_without_a_daemon_it_says_how_to_start_one(self):
        self.assertIn("skerry serve", self.skerry("cc", "--socket", self.socket, code=1).stderr)


class FlagTest(FabricCase):
    def assert_probes_only_with_rtt(self, launcher, library, *words):
        command = (sys.executable, "-S", CONFORMANCE / launcher, CONFORMANCE / library, *words)
        run = self.run_on_fabric(*command, flags=("--cc", "rtt"))
        for counters in run.counters.values():
            self.assertGreater(counters["rx_probe_replies"], 0)
        self.assertEqual(self.run_on_fabric(*command).total("tx_probes"), 0)

    def test_it_governs_a_program_that_connects_by_itself(self):
        pingpong = ("skerry0", "skerry1", "ibv_rc_pingpong", "-g", 1, "-n", 5)
        self.assert_probes_only_with_rtt("pair.py", "libloopback_only.so", *pingpong)

    def test_it_governs_a_program_of_the_connection_manager(self):
        ends = (f"rping {role} -C 3 -a 127.77.0.1" for role in ["-s", "-c"])
        self.assert_probes_only_with_rtt("rdma_cm_pair.py", "libannounce_ready.so", *ends)

    def test_ibv_set_ece_decides_the_slot_and_the_probes(self):
        agreed = {
            "none": (0, True),
            "peer": (0, True),
            "02534B:534B0103": (15, True),
            "02534B:534B0000": (0, False),
            "0002C9:534B0100": (15, False),
        }
        command = (DEBIAN_PYTHON, ECE_CONNECTIONS, SKERRY, *agreed)
        qps = json.loads(self.skerry("run", "--cc", "timely", "--", *command).stdout)
        self.assertEqual([(qp["congestion_slot"], qp["probes"]) for qp in qps], [*agreed.values()])

    def test_a_bad_algorithm_is_refused_before_any_file_is_written(self):
        self.random_file("noise.elf", 100)
        self.assert_refused("--cc: 'timly' is neither", "demo", "--cc", "timly", "--pcap", "a")
        self.assert_refused("not an ELF file", "demo", "--cc", "noise.elf", "--pcap", "a")
        self.skerry("run", "--cc", "timly", "--", "true", code=RUN_FAILED)
        (self.folder / "own.elf").write_bytes(WITNESS.read_bytes())
        self.assert_refused("same file", "demo", "--cc", "own.elf", "--pcap", "own.elf")
        self.assertEqual(self.files(), ["noise.elf", "own.elf"])


class BenchTest(CommandTest):
    def assert_loop_is_reported(self, event, event_name, *words):
        vice = ("--cc", WITNESS, "--param", f"vice={LOOPS}", "--param", f"acts_on={event}")
        report = self.skerry_json("bench", *words, *vice, code=1)
        self.assertRegex(report["error"], f"witness failed on skerry0: .* {event_name} event")

    def test_a_loop_that_begins_just_before_incast_ends_is_reported(self):
        words = ("incast", "--senders", 1, "--duration", "5us")
        self.assert_loop_is_reported(TRANSMIT_EVENT, "transmit", *words)

    def test_a_loop_at_the_last_acknowledgement_of_traffic_is_reported(self):
        (self.folder / "flows.csv").write_text("0,1,100\n")
        self.assert_loop_is_reported(ACK_EVENT, "ACK", "traffic", "--flows", "flows.csv")


if __name__ == "__main__":
    unittest.main()
