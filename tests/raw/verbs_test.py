"""Raw packet queue pairs and flows, for verbs programs. Scapy judges the checksums."""

import itertools
import json
import random
import unittest
from pathlib import Path

from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrHopByHop
from scapy.layers.l2 import Dot1Q, Ether

from sw.cli.testing.command import CommandTest

ECHO = ("/usr/bin/python3", "-I", Path("tests/raw/echo.py").absolute())
MAC = "02:09:09:09:09:09"
LINK = Ether(dst=MAC, src="02:00:00:00:00:01")
V4 = {"src": "192.0.2.1", "dst": "198.51.100.7"}
V6 = {"src": "2001:db8::1", "dst": "2001:db8:ffff::7"}
PORTS = {"sport": 40000, "dport": 40001}
WRONG = 0xABCD


def spoiled(packet):
    """Its bytes, with other values in the places of the checksums."""
    packet = packet.copy()
    for layer in (IP, UDP, TCP):
        if layer in packet:
            packet[layer].chksum = WRONG
    return bytes(packet)


class VerbsTest(CommandTest):
    def assert_sent(self, cases):
        """Each case is what is posted, whether it asks for checksums, and what must arrive."""
        lines = "".join(f"{'+' * asks}{posted.hex()}\n" for posted, asks, _ in cases)
        arrived = self.skerry("run", "--", *ECHO, input=lines).stdout.split()
        self.assertEqual(len(arrived), len(cases))
        for line, (posted, _, wanted) in zip(arrived, cases, strict=True):
            self.assertEqual(line, wanted.ljust(60, b"\0").hex(), Ether(posted).summary())

    def test_checksums_are_those_of_scapy_for_the_frames_that_ask(self):
        generator = random.Random(1)
        cases = []
        for link, ip, transport in itertools.product(
            (LINK, LINK / Dot1Q(vlan=7)),
            (IP(**V4), IP(**V4, options=[IPOption_NOP()] * 40), IPv6(**V6)),
            (UDP(**PORTS), TCP(**PORTS)),
        ):
            headers = link / ip / transport
            fitting = 128 - len(headers)
            for size in (0, 1, fitting - 1, fitting, fitting + 1, generator.randrange(1500)):
                packet = headers / generator.randbytes(size)
                trailer = generator.randbytes(generator.choice((0, 0, 1, 70)))
                cases.append((spoiled(packet) + trailer, True, bytes(packet) + trailer))
            largest = headers / (b"\xff" * (4096 - len(headers)))
            cases.append((spoiled(largest), True, bytes(largest)))
            cases.append((spoiled(headers), False, spoiled(headers)))

        # Its own checksum as its payload makes a segment's sum zero, which UDP sends as ones.
        for layer, checksum in ((UDP, 0xFFFF), (TCP, 0)):
            headers = LINK / IP(**V4) / layer(**PORTS)
            packet = headers / Ether(bytes(headers / b"\0\0"))[layer].chksum.to_bytes(2)
            self.assertEqual(Ether(bytes(packet))[layer].chksum, checksum)
            cases.append((spoiled(packet), True, bytes(packet)))
        self.assert_sent(cases)

    def test_what_has_no_such_checksum_is_left_alone(self):
        segment = UDP(**PORTS, chksum=WRONG) / (b"x" * 40)
        ip_only = [
            LINK / IP(**V4, flags="MF") / segment,
            LINK / IP(**V4, frag=5, proto="udp") / (b"y" * 40),
            LINK / IP(**V4, len=69) / segment,  # One byte more than there is.
            LINK / IP(**V4, len=27) / segment,
            LINK / IP(**V4, len=10) / segment,
            LINK / IP(**V4) / ICMP(chksum=WRONG),
        ]
        untouched = [
            spoiled(LINK / IPv6(**V6) / IPv6ExtHdrHopByHop() / segment),
            spoiled(LINK / Dot1Q() / Dot1Q() / IP(**V4) / segment),
            spoiled(LINK / IP(**V4, ihl=4) / segment),
            spoiled(LINK / IP(**V4) / segment)[:33],
            bytes(LINK / IP(**V4))[:14] + bytes(1010),
        ]
        cases = [(frame, True, frame) for frame in untouched]
        for packet in ip_only:
            wanted = bytes(packet)
            cases.append((wanted[:24] + WRONG.to_bytes(2) + wanted[26:], True, wanted))
        self.assert_sent(cases)

    def test_raw_ethernet_bw_runs_unmodified(self):
        common = f"raw_ethernet_bw -F -s 1024 -n 1000 -B {MAC} -E {MAC}"
        script = f"""
            stdbuf -oL {common} -d skerry1 --server > server.txt & server=$!
            until grep -q '#bytes' server.txt; do kill -0 $server || exit 1; sleep 0.1; done
            {common} -d skerry0 --client && wait $server"""
        outcome = self.skerry("run", "--stats", "stats.json", "--", "sh", "-c", script)
        for report in (outcome.stdout, (self.folder / "server.txt").read_text()):
            self.assertRegex(report, r"\n +1024 +1000 ")
        nics = json.loads((self.folder / "stats.json").read_text())["nics"]
        self.assertEqual(nics["skerry1"]["counters"]["rx_steered_frames"], 1000)


if __name__ == "__main__":
    unittest.main()
