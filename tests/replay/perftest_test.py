"""One recorded perftest run with loss, and all that `skerry replay` makes of it."""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, LONG_RUN, CommandTest, command_line
from tests.replay.waves import Waves

CONFORMANCE = Path("tests/conformance").absolute()
PAIR = (sys.executable, "-S", CONFORMANCE / "pair.py", CONFORMANCE / "libloopback_only.so")
# Every waveform has 200 KB of names, so a short run needs a window shorter than the default.
WRITES, BEFORE, AFTER = (320, 1000, 2000) if LONG_RUN else (140, 150, 150)
PERFTEST = ("ib_write_bw", "-F", "-x", 1, "-n", WRITES, "-s", 32768, "-t", 4, "-u", 5)
PIPELINE = Path("sim/wave/pipeline.h").absolute()
NAK = ("--wave-trigger", "nak", "--wave-before", BEFORE, "--wave-after", AFTER)
BY_NAME = "@100000028"


def saved_signals(path):
    """The flags of each signal in a save file, in its order."""
    return {name: flags for flags, name in re.findall(r"(@\w+)\n\+\{.*\} (\S+)", path.read_text())}


class PerftestTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.live = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.recording = cls.live / "run.rec"
        files = ("--record", "run.rec", "--pcap", "live.pcapng", "--wave", "live.fst", *NAK)
        cls.live_run = subprocess.run(
            command_line("run", "--loss", 0.01, *files, *PAIR, "skerry0", "skerry1", *PERFTEST),
            cwd=cls.live,
            capture_output=True,
            text=True,
            timeout=DEADLINE_SECONDS,
            check=True,
        )

    def replay(self, *words, **options):
        return self.skerry_json("replay", self.recording, *words, **options)

    def waves(self, *words):
        report = self.replay("--wave", "w.fst", *words)
        return Waves(self.folder / "w.fst"), report.get("trigger_ns")

    def test_the_capture_is_identical_and_a_window_is_under_a_hundredth_of_the_waves(self):
        report = self.replay("--pcap", "again.pcapng", "--wave", "all.fst", "--wave-cycles", 0)
        self.assertEqual(
            (self.folder / "again.pcapng").read_bytes(), (self.live / "live.pcapng").read_bytes()
        )
        self.assertGreater(report["frames"], 800)
        self.assertGreater(report["frames_lost"], 2)
        self.assertEqual(report["simulated_ns"], report["recorded_ns"])
        self.assertEqual(report["rtl"], report["recorded_rtl"])
        self.assertRegex(report["rtl"], "^[0-9a-f]{16}$")
        self.assertIn("ib_write_bw", report["title"])
        whole, window = (
            p.stat().st_size for p in (self.folder / "all.fst", self.live / "live.fst")
        )
        print(f"The whole waveform has {whole} bytes, and the window {window}.")
        self.assertLess(window, whole / 100)

    def test_a_window_shows_its_trigger_and_is_the_same_live_and_in_replay(self):
        waves, trigger = self.waves(*NAK)
        self.assertIn(f"around {trigger} ns, where skerry0 sends a sequence", self.live_run.stderr)
        self.assertEqual((waves.times[0], waves.times[-1]), (trigger - BEFORE, trigger + AFTER))
        live = Waves(self.live / "live.fst")
        for nic, side, times in [("skerry0", "tx", -1), ("skerry1", "rx", 1)]:
            signal = f"{nic}.skerry_nic.{side}_packet.syndrome.kind[2:0]"
            self.assertEqual(waves.values(signal), live.values(signal))
            first = min(
                time for time, kind in waves.values(signal).items() if kind == "AckNegative"
            )
            self.assertTrue(0 < (first - trigger) * times < 150, f"{first} and {trigger}")
        self.assertIn(f" {trigger}\n", (self.folder / "w.gtkw").read_text())

    def test_the_save_file_has_every_stage_and_each_of_its_signals_exists(self):
        waves, saved = Waves(self.live / "live.fst"), saved_signals(self.live / "live.gtkw")
        self.assertEqual(set(saved) - set(waves.codes), set())
        by_name = {name for name, flags in saved.items() if flags == BY_NAME}
        self.assertEqual(by_name, set(saved) & set(waves.enums))
        self.assertGreater(len(by_name), 30)

        stages = re.findall(r'\{"([^"]*)",\s*"([^"]*)",((?:\s*"[^"]*")+)', PIPELINE.read_text())
        wanted = [
            ".".join(filter(None, [nic, scope and "skerry_nic", scope, name]))
            for nic in ("skerry0", "skerry1")
            for _, scope, names in stages
            for name in names.replace('"', " ").split()
        ]
        self.assertEqual([name.partition("[")[0] for name in saved], wanted)

    def test_waves_are_limited_by_nic_block_and_time(self):
        limits = ("--wave-nic", "skerry1", "--wave-block", "requester,net.receiver")
        waves, _ = self.waves(*limits, "--wave-from", 1001, "--wave-to", 1100)
        self.assertEqual((waves.times[0], waves.times[-1]), (1001, 1100))
        blocks = {re.sub(r"(u_requester|u_receiver)\..*", r"\1", name) for name in waves.codes}
        self.assertEqual(
            {block for block in blocks if block.count(".") > 1},
            {
                "skerry1.skerry_nic.u_transport.u_transmit.u_requester",
                "skerry1.skerry_nic.u_net.u_receiver",
            },
        )
        saved = saved_signals(self.folder / "w.gtkw")
        self.assertLessEqual(set(saved), set(waves.codes))
        self.assertIn("skerry1.tx_tvalid_o", saved)

        top, _ = self.waves("--wave-block", "top", "--wave-to", 100)
        self.assertIn("skerry0.skerry_nic.tx_packet.opcode[7:0]", top.codes)
        self.assertEqual([name for name in top.codes if ".u_" in name], [])

    def test_a_clients_work_request_id_triggers(self):
        # Every request of this program has the id 0.
        waves, trigger = self.waves("--wave-trigger", "wr=0x0", "--wave-block", "top")
        self.assertEqual(waves.values("skerry1.m_axi_arvalid_o")[trigger - 2], "1")
        opcodes = waves.values("skerry1.skerry_nic.tx_packet.opcode[7:0]")
        self.assertGreater(min(t for t, name in opcodes.items() if "WriteFirst" in name), trigger)

    def test_a_cut_recording_replays_up_to_the_cut_and_says_so(self):
        (self.folder / "cut.rec").write_bytes(self.recording.read_bytes()[:300_000])
        outcome = self.skerry("replay", "cut.rec", "--pcap", "cut.pcapng")
        self.assertRegex(outcome.stderr, r"'cut.rec' was cut short at \d+ ns")
        capture = (self.folder / "cut.pcapng").read_bytes()
        self.assertGreater(len(capture), 50_000)
        self.assertTrue((self.live / "live.pcapng").read_bytes().startswith(capture))

    def test_bad_files_and_names_are_refused_before_anything_is_written(self):
        shutil.copy(self.live / "live.pcapng", self.folder / "foreign")
        damaged = bytearray(self.recording.read_bytes())
        damaged[-1000] ^= 1
        (self.folder / "damaged").write_bytes(damaged)
        for cause, *words in [
            ("'foreign' is not a Skerry recording", "foreign"),
            ("'damaged' is corrupt", "damaged"),
            ("'none': No such file", "none"),
            ("'.' is not a regular file", "."),
            ("--wave-nic names 'skerry2'", self.recording, "--wave-nic", "skerry2"),
            (
                "'requestor' does not exist. There are top, ",
                self.recording,
                "--wave-block",
                "requestor",
            ),
            ("same file", "c"),
        ]:
            self.assert_refused(cause, "replay", *words, "--pcap", "c", "--wave", "w.fst")
        self.assertEqual(self.files(), ["damaged", "foreign"])


if __name__ == "__main__":
    unittest.main()
