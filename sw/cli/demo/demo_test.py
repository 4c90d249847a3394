"""`skerry demo` and its waveform."""

import ctypes
import struct
import unittest
import zlib

from sw.cli.testing.command import CommandTest

STEPS = ["connect", "WRITE", "READ", "SEND", "immediate", "parameters", "lost frame", "wrong key"]


def unpack_lz4(packed, size):
    unpacked = ctypes.create_string_buffer(size)
    count = ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(packed, unpacked, len(packed), size)
    return unpacked.raw[: max(count, 0)]


class Fst:
    """Enough of GTKWave's format to tell a waveform from an empty shell."""

    HEADER = 0
    GZIP_HIERARCHY = 4
    LZ4_HIERARCHY = 6
    VALUE_CHANGES = (1, 5, 8)

    def __init__(self, path):
        content = path.read_bytes()
        self.change_bytes = 0
        position = 0
        while position < len(content):
            kind, length = struct.unpack_from(">BQ", content, position)
            body = content[position + 9 : position + 1 + length]
            position += 1 + length
            if kind == self.HEADER:
                self.start, self.end = struct.unpack_from(">QQ", body)
            elif kind == self.GZIP_HIERARCHY:
                self.names = zlib.decompress(body[8:], wbits=31)
            elif kind == self.LZ4_HIERARCHY:
                self.names = unpack_lz4(body[8:], int.from_bytes(body[:8]))
            elif kind in self.VALUE_CHANGES:
                self.change_bytes += length


class DemoTest(CommandTest):
    def test_every_step_passes_and_no_file_is_left(self):
        outcome = self.skerry("demo")
        for step in STEPS:
            self.assertRegex(outcome.stdout, rf"  {step} +ok  ")
        self.assertIn("remote access error", outcome.stdout)
        self.assertEqual((outcome.stderr, self.files()), ("", []))

    def test_it_passes_on_a_lossy_link(self):
        for seed in range(5):
            self.skerry("demo", "--loss", 0.1, "--seed", seed)

    def test_it_fails_on_a_dead_link(self):
        self.assertIn('step "WRITE" failed', self.skerry("demo", "--loss", 1, code=1).stderr)

    def test_the_waveform_follows_both_nics_through_the_tour(self):
        outcome = self.skerry("demo", "--wave", "demo.fst")
        self.assertEqual(outcome.stderr, "")
        wave = Fst(self.folder / "demo.fst")
        for name in [b"skerry0", b"skerry1"]:
            self.assertIn(name, wave.names)
        for port in [b"clk_i", b"tx_tdata", b"rx_tvalid", b"idle_o"]:
            self.assertGreaterEqual(wave.names.count(port), 2)
        last_step_us = float(outcome.stdout.split("wrong key")[0].split()[-3])
        self.assertGreater(wave.end, 1000 * last_step_us)
        # The payloads do not compress, and the tour moves over 64 KiB of them.
        self.assertGreater(wave.change_bytes, 64 * 1024)

    def test_a_part_of_the_waveform_can_be_chosen(self):
        outcome = self.skerry("demo", "--wave", "w", "--wave-from", 20_000, "--wave-cycles", 100)
        self.assertIn("after 100 busy cycles", outcome.stderr)
        wave = Fst(self.folder / "w")
        self.assertGreaterEqual(wave.start, 20_000)
        self.assertGreater(wave.end, wave.start)


if __name__ == "__main__":
    unittest.main()
