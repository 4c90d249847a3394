"""tshark and Scapy read the notifications, probes and pause frames that the NICs send."""

import struct
import unittest

from scapy.contrib.mac_control import MACControlClassBasedFlowControl
from scapy.contrib.roce import BTH, cnp
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from sw.cli.testing.command import KIB, CommandTest
from tests.interop.frames import read_frames, run_tool, scapy_agrees_with_icrc

# A queue builds up before the receiver's link, and its host is slower still.
FABRIC = """
nics_send_pauses = true

[switch.ecn]
kmin_bytes = 1000
kmax_bytes = 2000

[pcie]
write_latency_ns = 3000
max_writes = 1

[[nic]]

[[nic]]
link.gbps = 25
"""
SENDER, RECEIVER = "127.77.0.1", "127.77.0.2"
WRITE_MIDDLE, CNP, PROBE, PROBE_REPLY = 7, 0x81, 0xC0, 0xC1
ECT = 0b10


class CongestionFramesTest(CommandTest):
    def capture(self, algorithm):
        self.random_file("src", 200 * KIB)
        (self.folder / "fabric.toml").write_text(FABRIC)
        words = ["--fabric", "fabric.toml", "--cc", algorithm, "--pcap", "wire.pcapng"]
        self.skerry("copy", "src", "dst", *words)
        self.assertEqual(self.tshark("_ws.malformed", "frame.number"), set())
        return [Ether(frame) for frame in read_frames(self.folder / "wire.pcapng")]

    def tshark(self, which, *fields):
        """The different values that these fields have in the frames that pass a filter."""
        options = ["-n", "-r", self.folder / "wire.pcapng", "-Y", which, "-T", "fields"]
        text = run_tool("tshark", *options, *(f"-e{field}" for field in fields))
        return {tuple(line.split("\t")) for line in text.splitlines()}

    def with_opcode(self, frames, opcode):
        found = [frame for frame in frames if BTH in frame and frame[BTH].opcode == opcode]
        self.assertTrue(found, f"no frame has opcode {opcode:#x}")
        return found

    def test_notifications_and_pauses(self):
        frames = self.capture("none")

        data = self.with_opcode(frames, WRITE_MIDDLE)
        self.assertEqual({frame[IP].tos for frame in data}, {ECT})
        notifications = self.with_opcode(frames, CNP)
        for frame in notifications:
            ip = IP(src=RECEIVER, dst=SENDER, tos=48 << 2, id=frame[IP].id, flags="DF")
            udp = UDP(sport=frame[UDP].sport, dport=4791, chksum=0)
            self.assertEqual(frame.original[14:], bytes(ip / udp / cnp(frame[BTH].dqpn)))
        self.assertEqual(
            self.tshark(f"infiniband.bth.opcode == {CNP}", "frame.len", "ip.dsfield.dscp"),
            {("74", "48")},
        )

        receiver = notifications[0].src
        pauses = [frame for frame in frames if frame.type == 0x8808 and frame.src == receiver]
        times = [frame[MACControlClassBasedFlowControl].c0_pause_time for frame in pauses]
        self.assertEqual((times[0], times[-1]), (0xFFFF, 0))
        fields = ["eth.dst", "macc.opcode", "macc.cbfc.enbv.c0", "macc.cbfc.pause_time.c0"]
        rows = self.tshark(f"macc && eth.src == {receiver}", *fields, "macc.cbfc.pause_time.c6")
        # Versions of tshark differ in how they write a flag.
        self.assertEqual(
            {tuple(field.replace("True", "1") for field in row) for row in rows},
            {("01:80:c2:00:00:01", "0x0101", "1", time, "0") for time in ["65535", "0"]},
        )

    def test_probes_and_replies_have_the_documented_format(self):
        frames = self.capture("rtt")

        probe = self.with_opcode(frames, PROBE)[0]
        reply = self.with_opcode(frames, PROBE_REPLY)[0]
        for frame, source in [(probe, SENDER), (reply, RECEIVER)]:
            self.assertEqual((frame[IP].src, len(frame.original)), (source, 86))
            self.assertTrue(scapy_agrees_with_icrc(frame.original))
        sent, *zeros, words = struct.unpack(">III16s", probe.original[54:82])
        echoed, received, replied, echoed_words = struct.unpack(">III16s", reply.original[54:82])
        self.assertEqual(zeros, [0, 0])
        self.assertEqual((echoed, echoed_words, reply[BTH].psn), (sent, words, probe[BTH].psn))
        self.assertTrue(0 < sent < received < replied)  # Simulated NICs share one clock.


if __name__ == "__main__":
    unittest.main()
