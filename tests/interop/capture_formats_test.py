"""`skerry check` reads captures in every form that tcpdump and Wireshark write."""

import gzip
import lzma
import struct
import unittest
import zlib

from sw.cli.testing.command import CommandTest
from tests.interop.frames import (
    ETHERNET,
    SOFT_ROCE,
    flip_bit,
    read_frames,
    run_tool,
    write_frames,
)

ORIGINAL = next(path for path in SOFT_ROCE if path.name == "rc_pingpong.pcap")
FRAMES = read_frames(ORIGINAL)
TOTALS = {"frames": 59, "icrc_ok": 46, "icrc_bad": 0, "cut": 0, "not_rocev2": 13}
ACKS = 13  # Of 62 bytes each.

LOOPBACK, RAW_IP, WIFI, COOKED, COOKED_V2 = 0, 101, 105, 113, 276
DECLARES_FCS = 0x2400_0000

RELINK = {
    COOKED: lambda frame: struct.pack(">HHH8s", 0, 1, 6, frame[6:12]) + frame[12:],
    COOKED_V2: lambda frame: (
        frame[12:14] + struct.pack(">HIHBB8s", 0, 2, 1, 0, 6, frame[6:12]) + frame[14:]
    ),
    RAW_IP: lambda frame: frame[14:],
    LOOPBACK: lambda frame: struct.pack("<I", 2) + frame[14:],
}


def with_fcs(frame):
    padded = frame.ljust(60, b"\0")
    return padded + struct.pack("<I", zlib.crc32(padded))


def times(factor):
    return {name: factor * count for name, count in TOTALS.items()}


class Section:
    """Writes the parts of pcapng that editcap does not."""

    def __init__(self, order="<", link_type=ETHERNET, interface_options=b""):
        self.order = order
        self.content = b""
        self.block(0x0A0D0D0A, self.pack("IHHq", 0x1A2B3C4D, 1, 0, -1))
        self.block(1, self.pack("HHI", link_type, 0, 0) + interface_options)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def block(self, kind, body):
        body += bytes(-len(body) % 4)
        self.content += (
            self.pack("II", kind, len(body) + 12) + body + self.pack("I", len(body) + 12)
        )
        return self

    def packets(self, frames, interface=0, options=b""):
        for frame in frames:
            head = self.pack("5I", interface, 0, 0, len(frame), len(frame))
            self.block(6, head + frame + bytes(-len(frame) % 4) + options)
        return self


class CaptureFormatsTest(CommandTest):
    def saved(self, content):
        (self.folder / "saved").write_bytes(content)
        return self.folder / "saved"

    def edited(self, *options, source=ORIGINAL):
        run_tool("editcap", *options, source, self.folder / "edited")
        return self.folder / "edited"

    def written(self, frames, link_type=ETHERNET, **options):
        return write_frames(self.folder / f"written-{link_type}", frames, link_type, **options)

    def assert_totals(self, path, expected=TOTALS):
        self.assertEqual(self.skerry_json("check", path), expected)

    def test_each_file_type_of_editcap(self):
        for file_type in ["pcap", "nsecpcap", "modpcap", "pcapng"]:
            with self.subTest(file_type):
                self.assert_totals(self.edited("-F", file_type))
        self.assert_totals(
            self.edited("-F", "pcapng", "-a", "3:a comment", "--capture-comment", "x")
        )

    def test_either_byte_order_and_precision(self):
        for order in "<>":
            for nano in [False, True]:
                self.assert_totals(self.written(FRAMES, endianness=order, nano=nano))
            self.assert_totals(self.saved(Section(order).packets(FRAMES).content))

    def test_links_other_than_ethernet(self):
        for link_type, relink in RELINK.items():
            with self.subTest(link_type):
                path = self.written(map(relink, FRAMES), link_type)
                decoded = run_tool("tshark", "-n", "-r", path, "-Y", "infiniband")
                self.assertEqual(len(decoded.splitlines()), TOTALS["icrc_ok"])
                self.assert_totals(path)
                self.assert_totals(self.edited("-F", "pcapng", source=path))

    def test_interfaces_that_differ_in_link_and_snap_length(self):
        cooked = self.written(map(RELINK[COOKED], FRAMES), COOKED)
        merged = self.folder / "merged"
        run_tool("mergecap", "-w", merged, self.edited("-F", "pcap", "-s", "2000"), cooked)
        self.assert_totals(merged, times(2))

    def test_sections_that_differ_in_byte_order_and_link(self):
        second = Section(">", RAW_IP).packets(map(RELINK[RAW_IP], FRAMES))
        self.assert_totals(self.saved(Section().packets(FRAMES).content + second.content), times(2))

    def test_simple_obsolete_and_unknown_blocks(self):
        section = Section().block(0xBAD, b"custom")
        for frame in FRAMES:
            section.block(3, section.pack("I", len(frame)) + frame)
            section.block(2, section.pack("HH4I", 0, 9, 0, 0, len(frame), len(frame)) + frame)
        self.assert_totals(self.saved(section.content), times(2))

    def test_gzip_and_standard_input(self):
        for path in [ORIGINAL, self.edited("-F", "pcapng")]:
            with self.saved(gzip.compress(path.read_bytes())).open("rb") as packed:
                self.assert_totals(packed.name)
                self.assertEqual(self.skerry_json("check", "-", stdin=packed), TOTALS)

    def test_frames_with_an_fcs_that_the_file_does_not_declare(self):
        frames = [with_fcs(frame) for frame in FRAMES]
        self.assert_totals(self.written(frames))
        damaged = flip_bit(max(frames, key=len), 8 * 100)
        self.assertEqual(self.skerry_json("check", self.written([damaged]), code=1)["icrc_bad"], 1)

    def test_a_declared_fcs_is_compared(self):
        frames = [with_fcs(frame) for frame in FRAMES]
        frames[20] = flip_bit(frames[20], 0)
        in_interface = Section(interface_options=struct.pack("<HHB3xI", 13, 1, 4, 0))
        in_flags = Section().packets(frames, options=struct.pack("<HHII", 2, 4, 4 << 5, 0))
        in_header = self.written(frames, ETHERNET | DECLARES_FCS).read_bytes()
        for content in [in_header, in_interface.packets(frames).content, in_flags.content]:
            self.assert_totals(self.saved(content))
            lines = self.skerry("check", "saved").stdout.splitlines()
            self.assertEqual([line.split()[0] for line in lines if "wrong FCS" in line], ["21"])

    def test_a_frame_cut_by_the_snap_length_is_not_corrupt(self):
        for snap_length, whole, cut in [
            (128, ACKS, 46 - ACKS),
            (61, 0, 46),
            (30, 0, 46),
            (9, 0, 59),
        ]:
            for file_type in ["pcap", "pcapng"]:
                with self.subTest(snap_length=snap_length, file_type=file_type):
                    expected = TOTALS | {
                        "icrc_ok": whole,
                        "cut": cut,
                        "not_rocev2": 59 - whole - cut,
                    }
                    self.assert_totals(
                        self.edited("-F", file_type, "-s", str(snap_length)), expected
                    )

    def test_a_frame_that_lost_only_its_fcs_is_checked(self):
        acks = self.written(with_fcs(frame) for frame in FRAMES if len(frame) == 62)
        self.assertEqual(
            self.skerry_json("check", self.edited("-s", "62", source=acks))["icrc_ok"], ACKS
        )

    def test_a_capture_without_frames(self):
        self.assert_totals(self.written([]), times(0))
        self.assert_totals(self.saved(Section().content), times(0))

    def test_an_unknown_link_is_refused_unless_another_can_be_read(self):
        wifi = Section(link_type=WIFI).packets(FRAMES[:1]).content
        self.assert_refused("link type 105", "check", self.written(FRAMES, WIFI))
        self.assert_refused("link type 105", "check", self.saved(wifi))
        mixed = self.saved(wifi + Section().packets(FRAMES).content)
        self.assert_totals(mixed, TOTALS | {"frames": 60, "not_rocev2": 14})

    def test_a_broken_capture_is_refused_with_the_cause(self):
        pcap = ORIGINAL.read_bytes()
        pcapng = Section().packets(FRAMES).content
        for cause, content in [
            ("empty", b""),
            ("not a pcap or pcapng", b"Frame 1: 62 bytes on wire (496 bits)\n"),
            ("compressed with xz", lzma.compress(pcap)),
            ("gzip stream is truncated", gzip.compress(pcap)[:-20]),
            ("gzip stream is damaged", flip_bit(gzip.compress(pcapng), -64)),
            ("truncated", pcap[:10]),
            ("frame 59 of 'saved': truncated", pcap[:-1]),
            ("capture length", pcap[:32] + b"\xff" * 4 + pcap[36:]),
            ("truncated", pcapng[:-1]),
            ("truncated", pcapng + b"\0"),
            ("byte-order magic", flip_bit(pcapng, 8 * 8)),
            ("unknown version", flip_bit(pcapng, 8 * 12 + 1)),
            ("impossible length", pcapng + struct.pack("<3I", 6, 2**31, 0)),
            ("two different lengths", flip_bit(pcapng, -8)),
            ("interface 1", Section().packets(FRAMES, interface=1).content),
            ("too short", Section().block(6, struct.pack("<5I", 0, 0, 0, 99, 99)).content),
        ]:
            with self.subTest(cause):
                self.assert_refused(cause, "check", self.saved(content).name)
        self.assert_refused("'missing': No such file", "check", "missing")
        self.assert_refused("Is a directory", "check", ".")

    def test_the_frames_before_a_break_still_get_their_verdicts(self):
        outcome = self.skerry("check", self.saved(ORIGINAL.read_bytes()[:-1]), code=2)
        self.assertEqual(len(outcome.stdout.splitlines()), 58)


if __name__ == "__main__":
    unittest.main()
