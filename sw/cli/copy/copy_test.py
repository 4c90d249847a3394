"""`skerry copy` moves every byte, and harms no file when it cannot."""

import contextlib
import filecmp
import os
import pty
import resource
import signal
import stat
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from sw.cli.testing.command import (
    DEADLINE_SECONDS,
    KIB,
    MIB,
    CommandTest,
    command_line,
    long_run,
)

OPS = ["write", "read", "send"]


class CopyCase(CommandTest):
    def copy(self, size, *options):
        source = self.random_file("src", size)
        (self.folder / "dst").unlink(missing_ok=True)
        report = self.skerry_json("copy", "src", "dst", *options)
        self.assertTrue(filecmp.cmp(source, self.folder / "dst", shallow=False))
        self.assertEqual(report["bytes"], size)
        return report


class TransferTest(CopyCase):
    def peak_memory_of_copy(self, size, op):
        source = self.random_file("src", size)
        with subprocess.Popen(
            command_line("copy", source, "dst", "--op", op), cwd=self.folder
        ) as run:
            _, status, usage = os.wait4(run.pid, 0)
        self.assertEqual(status, 0)
        self.assertTrue(filecmp.cmp(source, self.folder / "dst", shallow=False))
        (self.folder / "dst").unlink()
        return usage.ru_maxrss * KIB

    def test_each_op_moves_any_size(self):
        for op in OPS:
            for size in [0, 1, 64 * KIB, 320 * KIB + 3]:
                with self.subTest(op=op, size=size):
                    self.copy(size, "--op", op)

    def test_each_op_survives_loss(self):
        for op in OPS:
            with self.subTest(op):
                report = self.copy(400 * KIB, "--op", op, "--loss", 0.05)
                self.assertGreater(report["frames_lost"], 0)

    def test_the_mtu_sets_the_number_of_packets(self):
        for mtu in [256, 512, 1024, 2048, 4096]:
            with self.subTest(mtu):
                report = self.copy(16 * KIB, "--op", "read", "--mtu", mtu)
                self.assertEqual(report["frames"], 1 + 16 * KIB // mtu)

    def test_the_report_gives_simulated_time_and_rate(self):
        report = self.copy(MIB)
        self.assertAlmostEqual(report["gbps"], 8 * MIB / report["simulated_ns"])
        self.assertLess(report["gbps"], 100)
        outcome = self.skerry("copy", "src", "dst")
        self.assertRegex(
            outcome.stdout, rf"1\.0 MiB by WRITE .* simulated .* {report['gbps']:.1f} Gb/s"
        )
        self.assertEqual(outcome.stderr, "")

    def test_a_terminal_sees_progress(self):
        self.random_file("src", 128 * KIB)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.skerry("copy", "src", "dst", stderr=terminal)
        os.close(terminal)
        self.assertIn(b"50%  64.0 KiB of 128.0 KiB", os.read(screen, 4096))

    def test_the_seed_decides_the_capture(self):
        def capture(seed):
            self.copy(100 * KIB, "--loss", 0.1, "--seed", seed, "--pcap", "wire")
            return (self.folder / "wire").read_bytes()

        first = capture(7)
        self.assertEqual(first, capture(7))
        self.assertNotEqual(first, capture(8))

    @long_run
    def test_64_mib_cross_in_under_256_mib_of_memory(self):
        small = self.peak_memory_of_copy(MIB, "write")
        for op in OPS:
            with self.subTest(op):
                peak = self.peak_memory_of_copy(64 * MIB, op)
                self.assertLess(peak, 256 * MIB)
                self.assertLess(peak, small + 16 * MIB, "memory grows with the file")

    @long_run
    def test_4_mib_cross_a_link_that_loses_one_frame_in_twenty(self):
        for op in OPS:
            with self.subTest(op):
                report = self.copy(4 * MIB, "--op", op, "--loss", 0.05)
                self.assertAlmostEqual(report["frames_lost"] / report["frames"], 0.05, delta=0.02)


class FilesTest(CopyCase):
    def setUp(self):
        super().setUp()
        self.source = self.random_file("src", 70 * KIB)
        self.content = self.source.read_bytes()
        self.destination = self.folder / "dst"
        self.destination.write_text("old")

    def assert_nothing_changed(self, *others):
        self.assertEqual(self.files(), sorted(["dst", "src", *others]))
        self.assertEqual(self.source.read_bytes(), self.content)
        self.assertEqual(self.destination.read_text(), "old")

    def test_total_loss_fails_clearly(self):
        for op in OPS:
            for name in ["dst", "new", "-"]:
                outcome = self.skerry("copy", "src", name, "--op", op, "--loss", 1, code=1)
                self.assertRegex(outcome.stderr, r"retry.*the link lost (\d+) of \1 frames")
                self.assertEqual(outcome.stdout, "")
        self.assert_nothing_changed()

    def test_a_signal_leaves_nothing_behind(self):
        for number in [signal.SIGINT, signal.SIGTERM]:
            with subprocess.Popen(
                command_line("copy", "-", "dst", "--pcap", "wire"),
                cwd=self.folder,
                stdin=subprocess.PIPE,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as run:
                # More than the pipe and the buffers hold, so some of it has crossed by now.
                run.stdin.write(bytes(512 * KIB))
                run.stdin.flush()
                run.send_signal(number)
                self.assertEqual(run.wait(DEADLINE_SECONDS), -number)
            self.assert_nothing_changed("wire")
            self.assertGreater(self.skerry_json("check", "wire")["icrc_ok"], 0)

    def test_a_disk_without_room_fails_the_copy(self):
        def copy_with_room(size, *options):
            def limit():
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

            return self.skerry("copy", "src", "dst", *options, code=1, preexec_fn=limit).stderr

        self.assertIn("cannot write 'dst': File too large", copy_with_room(KIB))
        self.assertIn("wire: File too large", copy_with_room(len(self.content), "--pcap", "wire"))
        self.assertIn("waveform w.fst", copy_with_room(len(self.content), "--wave", "w.fst"))
        self.assertIn("No space left", self.skerry("copy", "src", "/dev/full", code=1).stderr)
        self.assert_nothing_changed("w.fst", "wire")

    def test_bad_paths_are_refused_before_anything_is_written(self):
        for cause, source, destination in [
            ("cannot read 'missing': No such file", "missing", "dst"),
            ("cannot read '.': Is a directory", ".", "dst"),
            ("cannot write '.': Is a directory", "src", "."),
            ("cannot write 'new/'", "src", "new/"),
            ("cannot write 'nowhere/dst': No such file", "src", "nowhere/dst"),
            ("cannot write 'dst/x': Not a directory", "src", "dst/x"),
            ("File name too long", "src", "x" * 300),
        ]:
            self.assert_refused(cause, "copy", source, destination, "--pcap", "wire")
        self.assert_nothing_changed()

    def test_one_file_cannot_have_two_roles(self):
        (self.folder / "soft").symlink_to("src")
        (self.folder / "hard").hardlink_to(self.source)
        (self.folder / "dangling").symlink_to("new")
        for words in [
            ["src", "./src"],
            ["src", "soft"],
            ["hard", "src"],
            ["src", "dst", "--pcap", "soft"],
            ["src", "dst", "--wave", "hard"],
            ["src", "dst", "--pcap", "dst"],
            ["src", "new", "--pcap", "dangling"],
        ]:
            self.assert_refused("are the same file", "copy", *words)
        self.assert_nothing_changed("soft", "hard", "dangling")

    @unittest.skipIf(os.geteuid() == 0, "root may read and write any file")
    def test_permissions_are_respected(self):
        self.destination.chmod(0o444)
        self.assert_refused("cannot write 'dst': Permission denied", "copy", "src", "dst")
        self.assert_nothing_changed()
        self.source.chmod(0)
        self.assert_refused("cannot read 'src': Permission denied", "copy", "src", "new")

    def test_an_old_file_keeps_its_mode_and_a_new_one_takes_the_sources(self):
        self.source.chmod(0o700)
        self.destination.chmod(0o664)
        for name, mode in [("dst", 0o664), ("new", 0o700)]:
            self.skerry("copy", "src", name)
            self.assertEqual(stat.S_IMODE((self.folder / name).stat().st_mode), mode)

    def test_a_link_is_followed(self):
        (self.folder / "link").symlink_to("dst")
        self.skerry("copy", "src", "link")
        self.assertTrue((self.folder / "link").is_symlink())
        self.assertEqual(self.destination.read_bytes(), self.content)

    def test_standard_streams_carry_only_the_file(self):
        text = "a line\n" * 20_000
        for source, destination in [("-", "-"), ("/dev/stdin", "/dev/stdout")]:
            outcome = self.skerry("copy", source, destination, input=text)
            self.assertEqual(outcome.stdout, text)
            self.assertIn("Copied", outcome.stderr)

    def test_a_named_pipe_is_written_and_not_replaced(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        with ThreadPoolExecutor() as pool:
            arrived = pool.submit(pipe.read_bytes)
            try:
                self.skerry("copy", "src", "pipe")
            finally:
                with contextlib.suppress(OSError):  # Frees the reader if the copy never came.
                    os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
        self.assertEqual(arrived.result(), self.content)
        self.assertTrue(pipe.is_fifo())


if __name__ == "__main__":
    unittest.main()
