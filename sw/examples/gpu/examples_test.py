"""The three examples, on CPU threads and, where there is one, on a GPU."""

import collections
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path
from subprocess import PIPE

from sw.cli.testing.command import DEADLINE_SECONDS, CommandTest, command_line
from tests.gpu.capture import read_frames

FOLDER = Path("sw/examples/gpu").absolute()


class OnCpuThreads(CommandTest):
    suffix = ""

    def start(self, name, *words):
        command = [str(word) for word in (FOLDER / (name + self.suffix), *words)]
        process = subprocess.Popen(command, cwd=self.folder, stdout=PIPE, stderr=PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, code=0):
        output, error = process.communicate(timeout=DEADLINE_SECONDS)
        self.assertEqual(process.returncode, code, output + error)
        return output + error

    def test_the_sender_stops_at_a_signal_and_all_that_it_counted_has_left(self):
        capture = self.folder / "out.pcapng"
        sender = self.start("sender", "--size", 70, "--threads", 96, "--pcap", capture)
        self.assertIn("Sending until", sender.stdout.readline())
        deadline = time.monotonic() + DEADLINE_SECONDS
        while capture.stat().st_size < 10_000 and time.monotonic() < deadline:
            time.sleep(0.05)
        sender.send_signal(signal.SIGINT)
        sent = int(re.findall(r"Sent (\d+) frames of 70 bytes", self.finish(sender))[0])
        frames = read_frames(capture)
        self.assertGreater(sent, 0)
        self.assertEqual([frame.number for frame in frames], list(range(96)) * (sent // 96))
        self.assertEqual(collections.Counter(frame.size for frame in frames), {70: sent})

    def test_no_burst_leaves_before_its_time(self):
        flags = ["--gpu-memory", "--proxy", "--bursts", 3, "--interval", 40, "--pcap", "out.pcapng"]
        output = self.finish(self.start("timed", *flags))
        first = int(re.findall(r"every 40000 ns from (\d+) ns", output)[0])
        frames = read_frames(self.folder / "out.pcapng")
        self.assertEqual([frame.number for frame in frames], list(range(32)) * 3)
        for burst, frame in enumerate(frames[::32]):
            self.assertGreaterEqual(frame.start, first + burst * 40_000)

    def test_the_receiver_counts_every_frame(self):
        output = self.finish(self.start("receiver", "--frames", 2100, "--scope", "warp"))
        self.assertIn("Received 2100 frames with 134400 bytes", output)
        if not self.suffix:  # A GPU measures the time-out by its own clock.
            self.assertIn("1 full batches and 1 short ones", output)

    def test_bursts_reach_the_receiver_through_a_daemon(self):
        os.environ["SKERRY_SOCKET"] = str(self.folder / "socket")
        self.addCleanup(os.environ.pop, "SKERRY_SOCKET")
        daemon = self.enterContext(subprocess.Popen(command_line("serve"), stdout=PIPE))
        self.addCleanup(daemon.terminate)
        daemon.stdout.readline()
        receiver = self.start("receiver", "--device", "skerry1", "--frames", 64)
        self.assertIn("Receiving", receiver.stdout.readline())
        self.finish(self.start("timed", "--device", "skerry0", "--bursts", 2))
        self.assertIn("Received 64 frames with 65536 bytes", self.finish(receiver))
        refused = self.start("timed", "--device", "skerry0", "--gpu-memory")
        self.assertIn("only a simulated NIC on a GpuBus", self.finish(refused, code=1))

    def test_bad_input_is_named(self):
        for cause, *words in [
            ("size is 13", "sender", "--size", 13),
            ("size is 4097", "timed", "--size", 4097),
            ("threads is 1025", "sender", "--threads", 1025),
            ("multiple of 32 threads", "sender", "--threads", 40, "--scope", "warp"),
            ("--scope must be", "receiver", "--scope", "grid"),
            ("not '-1'", "timed", "--interval", -1),
            ("no option '--fast'", "receiver", "--fast"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.finish(self.start(*words), code=2))


class OnAGpu(OnCpuThreads):
    suffix = "_cuda"

    def setUp(self):
        super().setUp()
        if not (FOLDER / "timed_cuda").exists():
            self.skipTest("nvcc or its static runtime library was not found")
        _, error = self.start("timed", "--bursts", 1).communicate(timeout=DEADLINE_SECONDS)
        if "cannot use a GPU" in error:
            self.skipTest(error.strip())


if __name__ == "__main__":
    unittest.main()
