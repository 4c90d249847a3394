"""tshark and Scapy read what the NICs send."""

import unittest
from collections import Counter

from sw.cli.testing.command import KIB, MIB, CommandTest, long_run
from tests.interop.frames import flip_bit, read_frames, run_tool, scapy_agrees_with_icrc

FIELDS = ["frame.time_epoch", "frame.len", "ip.src", "infiniband.bth.opcode", "_ws.malformed"]
FIELDS += ["ip.checksum.status", "infiniband.aeth.syndrome"]
GOOD_CHECKSUM = "1"

# The opcodes of a message's first, middle and last packets, and of what goes the other way.
OPCODES = {"send": (0, 1, 2, 17), "write": (6, 7, 8, 17), "read": (13, 14, 15, 12)}
SEQUENCE_NAK = 0x60
ACCESS_NAK = 0x62


class OwnCapturesTest(CommandTest):
    def decode(self, *words):
        """Runs a command, holds its capture against both tools, and gives tshark's rows."""
        self.skerry(*words, "--pcap", "wire.pcapng")
        path = self.folder / "wire.pcapng"
        # tshark takes tiny SENDs for RPC over RDMA.
        options = ["--disable-protocol", "rpcordma", "-o", "ip.check_checksum:TRUE", "-T", "fields"]
        text = run_tool("tshark", "-n", "-r", path, *options, *(f"-e{field}" for field in FIELDS))
        rows = [dict(zip(FIELDS, line.split("\t"), strict=True)) for line in text.splitlines()]
        frames = read_frames(path)
        self.assertEqual(len(rows), len(frames))
        for number, (row, frame) in enumerate(zip(rows, frames, strict=True), 1):
            self.assertEqual(row["_ws.malformed"], "", f"frame {number}")
            self.assertEqual(row["ip.checksum.status"], GOOD_CHECKSUM, f"frame {number}")
            self.assertTrue(scapy_agrees_with_icrc(frame), f"frame {number}")
        self.assertFalse(scapy_agrees_with_icrc(flip_bit(frames[0], 8 * 53)))
        self.assertEqual(self.skerry_json("check", path)["icrc_ok"], len(frames))
        times = [float(row["frame.time_epoch"]) for row in rows]
        self.assertEqual(times, sorted(times))
        return rows

    def opcodes(self, rows):
        return Counter(int(row["infiniband.bth.opcode"]) for row in rows)

    def test_each_op_uses_its_own_opcodes(self):
        self.random_file("src", 10 * KIB + 1)
        for op, (first, middle, last, other_way) in OPCODES.items():
            with self.subTest(op):
                rows = self.decode("copy", "src", "dst", "--op", op, "--mtu", 1024)
                opcodes = self.opcodes(rows)
                self.assertGreaterEqual(opcodes.pop(other_way), 1)
                self.assertEqual(opcodes, {first: 1, middle: 9, last: 1})

    def test_a_lossy_capture_holds_the_lost_frames_too(self):
        self.random_file("src", 100 * KIB)
        for op in OPCODES:
            with self.subTest(op):
                words = ["copy", "src", "dst", "--op", op, "--mtu", 1024, "--loss", 0.05]
                report = self.skerry_json(*words)
                self.assertGreater(report["frames_lost"], 0)
                self.assertEqual(len(self.decode(*words)), report["frames"])

    def test_an_empty_message_is_padded_to_the_least_frame(self):
        self.random_file("src", 0)
        rows = self.decode("copy", "src", "dst", "--op", "send")
        self.assertEqual([row["frame.len"] for row in rows], ["60", "62"])

    def test_the_demo_shows_immediate_data_and_both_kinds_of_nak(self):
        rows = self.decode("demo")
        self.assertLessEqual({0, 2, 4, 6, 7, 8, 9, 12, 13, 14, 15, 17}, set(self.opcodes(rows)))
        syndromes = Counter(int(row["infiniband.aeth.syndrome"] or 0) for row in rows)
        self.assertEqual((syndromes[SEQUENCE_NAK], syndromes[ACCESS_NAK]), (1, 1))
        self.assertEqual({row["ip.src"] for row in rows}, {"127.77.0.1", "127.77.0.2"})

    @long_run
    def test_4_mib_on_a_lossy_link(self):
        self.random_file("src", 4 * MIB)
        for op in OPCODES:
            with self.subTest(op):
                rows = self.decode("copy", "src", "dst", "--op", op, "--loss", 0.05)
                self.assertGreater(len(rows), 1024)


if __name__ == "__main__":
    unittest.main()
