"""The receiver passes the frames of other implementations, and rejects them once damaged."""

import os
import random
import unittest
from pathlib import Path

from scapy.contrib.mac_control import MACControlClassBasedFlowControl
from scapy.contrib.roce import BTH, cnp
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether

from sw.cli.testing.command import CommandTest
from tests.interop.frames import (
    ICRC_BYTES,
    SOFT_ROCE,
    flip_bit,
    read_frames,
    rocev2_span,
    write_frames,
)

BTH_BYTES = 12


def totals(**counts):
    zeros = {"icrc_ok": 0, "icrc_bad": 0, "cut": 0, "not_rocev2": 0}
    return {"frames": sum(counts.values())} | zeros | counts


def scapy_send(payload_bytes, *tags):
    ethernet = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
    for tag in tags:
        ethernet /= tag
    datagram = IP(src="192.0.2.1", dst="192.0.2.2") / UDP(sport=50_000, dport=4791)
    return bytes(ethernet / datagram / BTH(opcode=4, dqpn=0x11, psn=7) / bytes(payload_bytes))


class ForeignFramesTest(CommandTest):
    def check(self, frames, code):
        return self.skerry_json("check", write_frames(self.folder / "made.pcap", frames), code=code)

    def verdicts(self, frames, *options, code):
        path = write_frames(self.folder / "made.pcap", frames)
        return self.skerry("check", path, *options, code=code).stdout.splitlines()

    def check_intact_and_damaged(self, captures):
        """Returns the number of RoCEv2 frames."""
        generator = random.Random(1)
        damaged = []
        for path in captures:
            frames = read_frames(path)
            spans = [(frame, span) for frame in frames if (span := rocev2_span(frame))]
            expected = totals(icrc_ok=len(spans), not_rocev2=len(frames) - len(spans))
            self.assertEqual(self.skerry_json("check", path), expected, path)
            for frame, span in spans:
                # A frame with nothing behind its transport header gets a wrong PSN.
                covered = span[BTH_BYTES:-ICRC_BYTES] or span[BTH_BYTES - 1 : BTH_BYTES]
                damaged.append(
                    flip_bit(frame, 8 * generator.choice(covered) + generator.randrange(8))
                )
        self.assertEqual(self.check(damaged, code=1), totals(icrc_bad=len(damaged)))
        return len(damaged)

    def test_soft_roce(self):
        self.assertEqual(self.check_intact_and_damaged(SOFT_ROCE), 422)

    @unittest.skipUnless(
        os.environ.get("SKERRY_CAPTURES"),
        "--test_env=SKERRY_CAPTURES=FOLDER names further intact Ethernet captures",
    )
    def test_captures_from_elsewhere(self):
        captures = sorted(Path(os.environ["SKERRY_CAPTURES"]).glob("*.pcap*"))
        self.assertTrue(captures, "SKERRY_CAPTURES must be the absolute path of a folder of them")
        self.check_intact_and_damaged(captures)

    def test_scapy_frames_of_every_length_with_and_without_a_vlan_tag(self):
        lengths = [*range(0, 132, 4), 4096]
        frames = [scapy_send(size, *tags) for size in lengths for tags in [(), (Dot1Q(vlan=5),)]]
        self.assertEqual(self.check(frames, code=0), totals(icrc_ok=len(frames)))

    def test_the_frames_of_congestion_control_are_named(self):
        head = Ether(scapy_send(0))
        head[UDP].remove_payload()
        del head[IP].len, head[IP].chksum, head[UDP].len, head[UDP].chksum
        frames = [
            head / cnp(0x11),
            head / BTH(opcode=0xC0, dqpn=0x11, psn=7) / bytes(28),
            head / BTH(opcode=0xC1, dqpn=0x11, psn=7) / bytes(28),
            Ether(src="02:00:00:00:00:01", dst="01:80:c2:00:00:01")
            / MACControlClassBasedFlowControl(c3_enabled=1, c3_pause_time=0xFFFF),
        ]
        self.assertEqual(
            self.verdicts(map(bytes, frames), code=0),
            [
                "      1  ICRC ok     192.0.2.1 > 192.0.2.2 CNP, QP 0x11, PSN 0",
                "      2  ICRC ok     192.0.2.1 > 192.0.2.2 probe, QP 0x11, PSN 7",
                "      3  ICRC ok     192.0.2.1 > 192.0.2.2 probe reply, QP 0x11, PSN 7",
                "      4  not RoCEv2  pause",
                "4 frames: 3 ICRC ok, 0 bad, 0 cut, 1 not RoCEv2",
            ],
        )

    def test_what_a_router_changes_leaves_the_icrc_intact(self):
        # The destination MAC, ECN, the time to live, both checksums, and the congestion bits.
        frames = [flip_bit(scapy_send(8), 8 * offset) for offset in [0, 15, 22, 24, 40, 46]]
        self.assertEqual(self.check(frames, code=0), totals(icrc_ok=len(frames)))

    def test_the_damaged_frame_among_many_is_named(self):
        frames = [scapy_send(64)] * 150
        frames[99] = flip_bit(frames[99], 8 * 70)
        self.assertEqual(
            self.verdicts(frames, "--quiet", code=1),
            [
                "    100  ICRC BAD    192.0.2.1 > 192.0.2.2 RC SEND only, QP 0x11, PSN 7",
                "150 frames: 149 ICRC ok, 1 bad, 0 cut, 0 not RoCEv2",
            ],
        )

    def test_a_whole_frame_with_wrong_lengths_is_corrupt(self):
        frame = scapy_send(64)
        frames = [frame[:-1], flip_bit(frame, 8 * 17 + 2), flip_bit(frame, 8 * 39 + 2)]
        self.assertEqual(self.check(frames, code=1), totals(icrc_bad=3))
        for line in self.verdicts(frames, code=1)[:-1]:
            self.assertRegex(line, "LENGTH BAD .* lengths disagree")

    def test_frames_of_any_size_get_a_verdict(self):
        frames = [b"", b"\0", bytes(13), bytes(9000), bytes(70_000), scapy_send(0)]
        self.assertEqual(self.check(frames, code=0), totals(icrc_ok=1, not_rocev2=5))

    def test_a_recording_holds_each_frame_once_and_spares_the_capture(self):
        frames = [scapy_send(64), bytes(60), flip_bit(scapy_send(64), 8 * 70)]
        self.verdicts(frames, "--pcap", "fed.pcapng", code=1)
        self.assertEqual(read_frames(self.folder / "fed.pcapng"), frames)
        self.assert_refused("same file", "check", "made.pcap", "--pcap", "made.pcap")
        self.assertEqual(read_frames(self.folder / "made.pcap"), frames)


if __name__ == "__main__":
    unittest.main()
