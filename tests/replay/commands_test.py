"""--record and the waveform's options on the commands that start a fabric."""

import os
import resource
import shlex
import signal
import socket
import struct
import subprocess
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, KIB, LONG_RUN, MIB, command_line
from tests.daemon.jobs import JobTest

FORMAT_1 = Path("tests/replay/format_1.rec").absolute()
OTHER_RTL = Path("tests/replay/other_rtl.rec").absolute()  # Of sim/testing/specimen_nic.sv.
WHO_HAS_SKERRY0 = bytes.fromhex(
    "ffffffffffff 020000000099 0806 0001 0800 06 04 0001020000000099 7f4d0063 000000000000 7f4d0001"
)


class CommandsTest(JobTest):
    def assert_replays(self):
        report = self.skerry_json("replay", "r", "--pcap", "again")
        self.assertEqual((self.folder / "again").read_bytes(), (self.folder / "c").read_bytes())
        return report

    def peak_memory(self, *words):
        process = subprocess.Popen(command_line(*words), cwd=self.folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        self.assertEqual(process.returncode, 0)
        return usage.ru_maxrss * KIB

    def test_commands_in_one_process_replay(self):
        self.skerry("demo", "--pcap", "tour")
        self.skerry("demo", "--pcap", "c", "--record", "r")
        self.assertEqual((self.folder / "tour").read_bytes(), (self.folder / "c").read_bytes())
        self.assertEqual(self.assert_replays()["frames_lost"], 1)
        for words in [("check", "tour"), ("bench", "latency")]:
            self.skerry(*words, "--pcap", "c", "--record", "r")
            self.assert_replays()

    def test_a_daemon_with_a_port_replays_also_after_it_was_killed(self):
        for stop in (signal.SIGTERM, signal.SIGKILL):
            files = ("--record", "r", "--pcap", "c")
            daemon = self.start("serve", "--socket", "s", "--port", "p", *files)
            while not self.read_line(daemon).startswith("ready"):
                pass
            with socket.socket(socket.AF_UNIX) as port:
                port.settimeout(DEADLINE_SECONDS)
                port.connect(str(self.folder / "p"))
                port.sendall(struct.pack(">I", len(WHO_HAS_SKERRY0)) + WHO_HAS_SKERRY0)
                stream = port.makefile("rb")
                while stream.read(*struct.unpack(">I", stream.read(4)))[20:22] != b"\0\2":
                    pass
            if stop == signal.SIGKILL:
                self.eventually(self.has_the_answer)
            daemon.send_signal(stop)
            daemon.wait(DEADLINE_SECONDS)
            if stop == signal.SIGTERM:
                self.assertNotIn("cut_ns", self.assert_replays())
            self.assertTrue(self.has_the_answer())
        self.assertIn("cut_ns", self.skerry_json("replay", "r"))

    def has_the_answer(self):
        self.skerry("replay", "r", "--pcap", "again")
        return bytes.fromhex("0806 0001 0800 0604 0002") in (self.folder / "again").read_bytes()

    def test_the_recorded_command_is_one_that_a_shell_reads_back(self):
        words = ["run", "--record", "r", "--", "true", "", "a & b\n  it's $c"]
        self.skerry(*words, "\x1b[31m")
        title = self.skerry_json("replay", "r")["title"]
        self.assertEqual(shlex.split(title), ["skerry", *words, "?[31m"])

    def test_a_full_disk_fails_the_command_and_leaves_what_fitted(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20 * KIB, 20 * KIB))

        outcome = self.skerry("demo", "--record", "r", code=1, preexec_fn=limit)
        self.assertIn("cannot write the recording 'r': File too large", outcome.stderr)
        self.assertIn("was cut short", self.skerry("replay", "r").stderr)
        self.assert_refused("'nowhere/r': No such file", "demo", "--record", "nowhere/r")

    def test_memory_does_not_grow_with_the_run(self):
        peaks = []
        for size in (MIB, (64 if LONG_RUN else 6) * MIB):
            self.random_file("a", size)
            recording = self.peak_memory("copy", "a", "b", "--record", "r")
            self.assertGreater((self.folder / "r").stat().st_size, size)
            peaks.append((recording, self.peak_memory("replay", "r")))
        for short, long in zip(*peaks, strict=True):
            self.assertLess(long - short, 3 * MIB)

    def test_a_recording_of_the_first_format_opens(self):
        outcome = subprocess.run(
            command_line("replay", FORMAT_1), capture_output=True, text=True, check=False
        )
        report = self.skerry_json("replay", FORMAT_1, code=outcome.returncode)
        self.assertEqual(
            [report[name] for name in ("format", "title", "seed", "recorded_rtl", "recorded_ns")],
            [1, "skerry demo --seed 7 --record format_1.rec", 7, "32a723a5b70d1c21", 117003],
        )
        self.assertNotIn("cut_ns", report)
        # Its RTL will not be today's for ever.
        self.assertEqual(outcome.returncode, int("differs_in_cycle" in report))
        self.assertEqual("first differs in cycle" in outcome.stderr, "differs_in_cycle" in report)
        self.assertEqual("other RTL" in outcome.stderr, report["rtl"] != report["recorded_rtl"])

    def test_a_recording_of_another_design_names_the_first_cycle_that_differs(self):
        said = self.skerry("replay", OTHER_RTL, code=1).stderr
        self.assertIn("was made by other RTL: cfea969aa15d9a8b", said)
        cycle = self.skerry_json("replay", OTHER_RTL, code=1)["differs_in_cycle"]
        self.assertIn(f"first differs in cycle {cycle}, at {4 * cycle} ns: skerry0 did", said)

    def test_a_trigger_that_never_fires_leaves_no_waveform(self):
        never = ("--wave", "w.fst", "--wave-trigger", "qp=0xABCDEF,psn=1")
        self.assertIn("never fired", self.skerry("demo", "--record", "r", *never).stderr)
        self.assertIn("never fired", self.skerry("replay", "r", *never, code=1).stderr)
        self.assertEqual(self.files(), ["r"])

    def test_a_save_file_that_the_user_has_saved_is_kept(self):
        short = ("demo", "--wave", "w.fst", "--wave-to", 40)
        save_file = self.folder / "w.gtkw"
        self.skerry(*short)
        self.skerry(*short, "--wave-nic", "skerry1")
        self.assertNotIn("skerry0", save_file.read_text())
        save_file.write_text("[*]\n[*] GTKWave Analyzer\n")
        self.skerry(*short)
        self.assertEqual(save_file.read_text(), "[*]\n[*] GTKWave Analyzer\n")

    def test_wrong_options_are_refused(self):
        wave = ("--wave", "w.fst")
        for trigger in ["", "naks", "wr=", "wr=1x", "wr=-1", "qp=1", "qp=1,psn=0x1000000"]:
            self.assert_refused("--wave-trigger must be", "demo", *wave, "--wave-trigger", trigger)
        for cause, *words in [
            ("--wave-trigger requires --wave", "--wave-trigger", "nak"),
            ("--wave-after requires --wave-trigger", *wave, "--wave-after", 5),
            ("--wave-to must not be earlier", *wave, "--wave-from", 5, "--wave-to", 4),
            ("--wave-nic must be", *wave, "--wave-nic", "skerry0,"),
            ("no such NIC", *wave, "--wave-nic", "eth0"),
            ("same file", *wave, "--record", "w.gtkw"),
        ]:
            self.assert_refused(cause, "demo", *words)
        self.assertEqual(self.files(), [])


if __name__ == "__main__":
    unittest.main()
