"""Scapy asks a NIC questions, and it and tshark read what the NICs send."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from scapy.layers.inet import ICMP, IP, UDP, IPOption_NOP
from scapy.layers.inet6 import (
    ICMPv6EchoReply,
    ICMPv6EchoRequest,
    ICMPv6ND_NA,
    ICMPv6ND_NS,
    ICMPv6NDOptDstLLAddr,
    ICMPv6NDOptSrcLLAddr,
    IPv6,
)
from scapy.layers.l2 import ARP, Dot1Q, Ether

from tests.interop.frames import (
    flip_bit,
    read_frames,
    rocev2_frames,
    rocev2_span,
    run_tool,
    scapy_agrees_with_icrc,
)

SPECIMENS = Path("tests/network/specimens").absolute()
ALICE, BOB, STRANGER = "02:53:4b:00:00:01", "02:53:4b:00:00:02", "02:00:00:00:00:99"
BROADCAST = "ff:ff:ff:ff:ff:ff"
LINK_LOCAL = "fe80::53:4bff:fe00:1"
VLAN = 0x707
MEMORY = 0x1122_3344_0000
GOOD_CHECKSUM = "1"


def ethernet(source, destination, vlan=0, priority=0):
    header = Ether(src=source, dst=destination)
    return header / Dot1Q(vlan=vlan, prio=priority) if vlan else header


def padded(frame):
    return bytes(frame).ljust(60, b"\0")


class SpecimenTest(unittest.TestCase):
    @classmethod
    def record(cls, mode, text=""):
        cls.capture = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "wire.pcapng"
        words = [SPECIMENS, mode, cls.capture]
        options = {"stdout": subprocess.PIPE, "check": True, "text": True, "timeout": 600}
        return subprocess.run(words, input=text, **options).stdout

    @classmethod
    def dissect(cls, wanted, fields):
        """What tshark finds in the frames that pass a filter, without the fields they lack."""
        # tshark takes tiny SENDs for RPC over RDMA.
        options = ["--disable-protocol", "rpcordma", "-o", "ip.check_checksum:TRUE", "-Y", wanted]
        options += ["-T", "fields", "-E", "occurrence=f", *(f"-e{field}" for field in fields)]
        lines = run_tool("tshark", "-n", "-r", cls.capture, *options).splitlines()
        rows = (zip(fields, line.split("\t"), strict=True) for line in lines)
        return [{field: value for field, value in row if value} for row in rows]


def exchanges_on(vlan, own4, peer4, own6, peer6):
    """Pairs of a question and the answer that it must get."""
    ask, answer = ethernet(STRANGER, ALICE, vlan, 3), ethernet(ALICE, STRANGER, vlan, 3)
    ask_all = ethernet(STRANGER, BROADCAST, vlan, 3)
    for sender in (peer4, "0.0.0.0"):
        yield (
            ask_all / ARP(hwsrc=STRANGER, psrc=sender, pdst=own4),
            answer / ARP(op="is-at", hwsrc=ALICE, psrc=own4, hwdst=STRANGER, pdst=sender),
        )

    to_group = ethernet(STRANGER, "33:33:ff:00:00:01", vlan, 3)
    seeks, mine = ICMPv6ND_NS(tgt=own6), ICMPv6NDOptDstLLAddr(lladdr=ALICE)
    found = answer / IPv6(src=own6, dst=peer6) / ICMPv6ND_NA(tgt=own6, R=0, S=1, O=1) / mine
    option = ICMPv6NDOptSrcLLAddr(lladdr=STRANGER)
    yield to_group / IPv6(src=peer6, dst="ff02::1:ff00:1") / seeks / option, found
    yield ask / IPv6(src=peer6, dst=own6) / seeks, found
    to_all = ethernet(ALICE, "33:33:00:00:00:01", vlan, 3) / IPv6(src=own6, dst="ff02::1")
    yield (
        to_group / IPv6(src="::", dst="ff02::1:ff00:1") / seeks,
        to_all / ICMPv6ND_NA(tgt=own6, R=0, S=0, O=1) / mine,
    )

    for size in (0, 57, 1452, 4030):
        data = bytes(n % 251 for n in range(size))
        ip = IP(src=peer4, dst=own4, tos=0x68, options=[IPOption_NOP()] * (size % 2))
        back = IP(src=own4, dst=peer4, tos=0x68, id=0, flags="DF")
        yield (
            ask / ip / ICMP(id=7, seq=size) / data,
            answer / back / ICMP(type="echo-reply", id=7, seq=size) / data,
        )
        echo = {"id": 7, "seq": size, "data": data}
        yield (
            ask / IPv6(src=peer6, dst=own6, tc=0x68) / ICMPv6EchoRequest(**echo),
            answer / IPv6(src=own6, dst=peer6, tc=0x68) / ICMPv6EchoReply(**echo),
        )


def unanswered():
    ask = ethernet(STRANGER, ALICE)
    ip4, ip6 = IP(src="10.0.0.9", dst="10.0.0.1"), IPv6(src="fd00::9", dst="fd00::1")
    return [
        ethernet(STRANGER, BROADCAST) / ARP(hwsrc=STRANGER, psrc="10.0.0.9", pdst="10.0.0.8"),
        ethernet(STRANGER, BROADCAST) / ARP(hwsrc=STRANGER, psrc="10.7.0.9", pdst="10.7.0.1"),
        ethernet(STRANGER, BOB) / ip4 / ICMP(),
        ethernet(STRANGER, ALICE, VLAN) / ip4 / ICMP(),
        ask / ip4 / ICMP(chksum=1),
        ask / ip4 / ICMP(type="timestamp-request"),
        ask / ip4 / UDP(sport=7, dport=7),
        ask / IP(src="10.0.0.9", dst="10.0.0.1", chksum=1) / ICMP(),
        ask / IP(src="10.0.0.9", dst="10.0.0.1", flags="MF") / ICMP(),
        ask / IP(src="10.0.0.9", dst="10.0.0.1", len=2000) / ICMP(),
        ask / ip6 / ICMPv6EchoRequest(cksum=1),
        ask / ip6 / ICMPv6ND_NS(tgt="fd00::8"),
        ask / IPv6(src="fd00::9", dst="fd00::1", hlim=254) / ICMPv6ND_NS(tgt="fd00::1"),
    ]


class AnswersTest(SpecimenTest):
    @classmethod
    def setUpClass(cls):
        cls.exchanges = [(question, None) for question in unanswered()]
        cls.exchanges += exchanges_on(0, "10.0.0.1", "10.0.0.9", "fd00::1", "fd00::9")
        cls.exchanges += exchanges_on(VLAN, "10.7.0.1", "10.7.0.9", "fd07::1", "fd07::9")
        ping = ethernet(STRANGER, "33:33:00:00:00:01") / IPv6(src="fe80::9", dst="ff02::1")
        pong = ethernet(ALICE, STRANGER) / IPv6(src=LINK_LOCAL, dst="fe80::9")
        cls.exchanges.append((ping / ICMPv6EchoRequest(), pong / ICMPv6EchoReply()))
        cls.record("answers", "".join(padded(frame).hex() + "\n" for frame, _ in cls.exchanges))

    def test_each_answer_is_the_one_that_scapy_builds(self):
        frames = iter(read_frames(self.capture))
        for question, answer in self.exchanges:
            self.assertEqual(next(frames), padded(question), f"before {question.summary()}")
            if answer is not None:
                self.assertEqual(next(frames).hex(), padded(answer).hex(), question.summary())
        self.assertEqual(list(frames), [])

    def test_tshark_finds_no_fault_in_an_answer(self):
        fields = ["_ws.malformed", "arp.opcode", "ip.checksum.status", "icmp.checksum.status"]
        rows = self.dissect(f"eth.src == {ALICE}", [*fields, "icmpv6.checksum.status"])
        self.assertEqual(len(rows), sum(answer is not None for _, answer in self.exchanges))
        faultless = [
            {"arp.opcode": "2"},
            {"ip.checksum.status": GOOD_CHECKSUM, "icmp.checksum.status": GOOD_CHECKSUM},
            {"icmpv6.checksum.status": GOOD_CHECKSUM},
        ]
        for row in rows:
            self.assertIn(row, faultless)


# Alice's address and Bob's, in the order of their GID tables from index 1 on.
PATHS = [
    ("10.0.0.1", "10.0.0.2", 0),
    ("10.7.0.1", "10.7.0.2", VLAN),
    ("fd00::1", "fd00::2", 0),
    ("fd07::1", "fd07::2", VLAN),
]
NETWORK_FIELDS = ["_ws.malformed", "eth.src", "eth.dst", "vlan.id", "vlan.priority"]
NETWORK_FIELDS += ["ip.src", "ip.dst", "ip.dsfield", "ip.ttl", "ip.checksum.status"]
NETWORK_FIELDS += ["ipv6.src", "ipv6.dst", "ipv6.tclass", "ipv6.hlim", "ipv6.flow"]
# tshark shows an atomic's address and key under the names of a RETH's.
TRANSPORT_FIELDS = {
    "opcode": "infiniband.bth.opcode",
    "qp": "infiniband.bth.destqp",
    "pad": "infiniband.bth.padcnt",
    "address": "infiniband.reth.va",
    "key": "infiniband.reth.r_key",
    "length": "infiniband.reth.dmalen",
    "swap": "infiniband.atomiceth.swapdt",
    "compare": "infiniband.atomiceth.cmpdt",
    "found": "infiniband.atomicacketh.origremdt",
    "qkey": "infiniband.deth.q_key",
    "source_qp": "infiniband.deth.srcqp",
    "immediate": "infiniband.immdt",
    "invalidate": "infiniband.ieth",
}
ADDED, SWAPPED, QKEY, IMMEDIATE = 1234567890123, 9876543210987, 0x13579BDF, 0x01020304


def transport_of(row):
    """tshark prints numbers with their base, and the last two fields as plain bytes."""
    return {
        name: int(row[field], 16 if name in ("immediate", "invalidate") else 0)
        for name, field in TRANSPORT_FIELDS.items()
        if field in row
    }


def network_header(macs, ips, vlan, opcode):
    # The data of connections may be marked. Acknowledgements and datagrams may not.
    marks = "6a" if opcode < 0x60 and opcode != 0x11 else "68"
    header = {"eth.src": macs[0], "eth.dst": macs[1]}
    if vlan:
        header |= {"vlan.id": str(vlan), "vlan.priority": "5"}
    if ":" in ips[0]:
        header |= {"ipv6.src": ips[0], "ipv6.dst": ips[1], "ipv6.hlim": "33"}
        return header | {"ipv6.tclass": f"0x000000{marks}", "ipv6.flow": "0x0abcde"}
    header |= {"ip.src": ips[0], "ip.dst": ips[1], "ip.ttl": "33"}
    return header | {"ip.dsfield": f"0x{marks}", "ip.checksum.status": GOOD_CHECKSUM}


def requests_for(index, chosen):
    reliable = {"qp": chosen["reliable_qp"], "pad": 0}
    atomic = reliable | {"address": MEMORY + 8 * index, "key": chosen["region"]}
    yield atomic | {"opcode": 0x14, "swap": ADDED, "compare": 0}
    yield atomic | {"opcode": 0x13, "swap": SWAPPED, "compare": ADDED}
    if index % 2 == 0:
        yield reliable | {"opcode": 0x17, "pad": 3, "invalidate": chosen["window"]}
    else:
        yield reliable | {"opcode": 0x00}
        yield reliable | {"opcode": 0x16, "invalidate": chosen["window"]}

    unreliable = {"qp": chosen["unreliable_qp"], "pad": 0}
    target = {"address": MEMORY + 2048, "key": chosen["region"], "length": 601}
    yield unreliable | {"opcode": 0x20}
    yield unreliable | {"opcode": 0x21}
    yield unreliable | {"opcode": 0x22, "pad": 3}
    yield unreliable | {"opcode": 0x26} | target
    yield unreliable | {"opcode": 0x27}
    yield unreliable | {"opcode": 0x29, "pad": 3, "immediate": IMMEDIATE}

    datagram = {"qp": chosen["datagram_qp"], "pad": 2, "source_qp": chosen["datagram_source"]}
    yield datagram | {"opcode": 0x64, "qkey": QKEY}
    yield datagram | {"opcode": 0x65, "qkey": QKEY, "immediate": IMMEDIATE}


class TrafficTest(SpecimenTest):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.chosen = {}
        for ip, *settings in map(str.split, cls.record("traffic").splitlines()):
            pairs = (setting.split("=") for setting in settings)
            cls.chosen[ip] = {name: int(value) for name, value in pairs}
        cls.rows = cls.dissect("udp", NETWORK_FIELDS + list(TRANSPORT_FIELDS.values()))

    def sent_by(self, ip):
        return [row for row in self.rows if ip in (row.get("ip.src"), row.get("ipv6.src"))]

    def test_frames_carry_their_paths_addresses_and_marks(self):
        for alice, bob, vlan in PATHS:
            for macs, ips in [((ALICE, BOB), (alice, bob)), ((BOB, ALICE), (bob, alice))]:
                self.assertTrue(self.sent_by(ips[0]))
                for row in self.sent_by(ips[0]):
                    found = {field: row[field] for field in NETWORK_FIELDS if field in row}
                    opcode = transport_of(row)["opcode"]
                    self.assertEqual(found, network_header(macs, ips, vlan, opcode))

    def test_requests_of_each_service_carry_their_fields(self):
        for index, (alice, _, _) in enumerate(PATHS, 1):
            found = [transport_of(row) for row in self.sent_by(alice)]
            self.assertEqual(found, list(requests_for(index, self.chosen[alice])), alice)

    def test_only_reliable_requests_are_answered_and_atomics_with_the_old_value(self):
        for _, bob, _ in PATHS:
            answers = [transport_of(row) for row in self.sent_by(bob)]
            found = [(answer["opcode"], answer.get("found")) for answer in answers]
            self.assertEqual(found[:2], [(0x12, 0), (0x12, ADDED)], bob)
            self.assertEqual(set(found[2:]), {(0x11, None)}, bob)

    def test_scapy_agrees_with_every_ipv4_icrc(self):
        frames = [frame for frame in rocev2_frames(self.capture) if IP in Ether(frame)]
        self.assertEqual(len(frames), sum("ip.src" in row for row in self.rows))
        for frame in frames:
            self.assertTrue(scapy_agrees_with_icrc(frame), frame.hex())
        self.assertFalse(scapy_agrees_with_icrc(flip_bit(frames[0], 8 * 53)))

    def test_its_own_questions_are_those_that_scapy_builds(self):
        expected = []
        for alice, bob, vlan in PATHS:
            if ":" in alice:
                ip = ethernet(ALICE, "33:33:ff:00:00:02", vlan) / IPv6(
                    src=alice, dst="ff02::1:ff00:2"
                )
                expected.append(ip / ICMPv6ND_NS(tgt=bob) / ICMPv6NDOptSrcLLAddr(lladdr=ALICE))
            else:
                arp = ARP(hwsrc=ALICE, psrc=alice, pdst=bob)
                expected.append(ethernet(ALICE, BROADCAST, vlan) / arp)
        others = [frame for frame in read_frames(self.capture) if not rocev2_span(frame)]
        questions = [frame for frame in others if Ether(frame).src == ALICE]
        self.assertEqual(questions, [padded(frame) for frame in expected])


if __name__ == "__main__":
    unittest.main()
