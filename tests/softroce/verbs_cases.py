"""Every opcode and every NAK, between a requester and a responder of which one is soft-RoCE."""

import itertools
import random
from collections.abc import Callable, Sequence

from sw.cli.testing.command import LONG_RUN, Word
from tests.softroce import peer
from tests.softroce.peer import Mtu, Op, Peer, Service, Status
from tests.softroce.rig import GUEST_IPS, SKERRY_IPS, VERBS_PEER, Console, GuestTest

FIRST_PSN = 0xFFFFFA  # It soon wraps.
QKEY = 0x1234_5678
IMMEDIATE = 0xA1B2_C3D4
GRH_BYTES = 40
# 4 s. Both ends' timers run on the wall clock, on which both are slow.
TIMEOUT = 20
# For an MTU of 1,024: no payload, each amount of padding, and one, two and more packets.
LENGTHS = [0, 1, 62, 1024, 1027, 5000] + ([2, 3, 4, 1023, 2048, 3072, 20_001] if LONG_RUN else [])
SENDS = [Op.SEND, Op.SEND_IMMEDIATE]
WRITES = [Op.WRITE, Op.WRITE_IMMEDIATE]
ATOMICS = [Op.FETCH_ADD, Op.COMPARE_SWAP]

Message = tuple[Op, int]  # With its length.


class VerbsTest(GuestTest):
    """What the cases have in common."""

    skerry_requests: bool

    def begin(self, *words: Word) -> None:
        self.serve(*words)
        self.guest.begin("verbs_peer")
        self.addCleanup(self.guest.finish)
        self.addCleanup(self.guest.say, "quit")
        skerry = Peer(Console(self.attach(VERBS_PEER)), SKERRY_IPS, is_guest=False)
        guest = Peer(self.guest, GUEST_IPS, is_guest=True)
        self.requester, self.responder = (
            (skerry, guest) if self.skerry_requests else (guest, skerry)
        )

    def connect(self, service: Service, ipv6: bool = False, **changes: int) -> None:
        self.service, self.ipv6 = service, ipv6
        self._free = 0
        attributes = {"psn": FIRST_PSN, "peer_psn": FIRST_PSN, "mtu": Mtu.B1024, "qkey": QKEY}
        attributes |= {"timeout": TIMEOUT, "rnr_timer": 24, "rnr_retry": 7} | changes  # 41 ms.
        self.requester.create(service)
        self.responder.create(service)
        self.requester.connect(self.responder, ipv6, **attributes)
        self.responder.connect(self.requester, ipv6, **attributes)
        self.tap.packets.clear()

    def allocate(self, length: int, alignment: int = 1) -> int:
        """A fresh place in both ends' memories, with a gap before it."""
        at = (self._free + 5 + alignment) // alignment * alignment
        self._free = at + length
        return at

    def assert_completes(self, end: Peer, **expected: int) -> None:
        expected = {"status": Status.SUCCESS} | expected
        completion = end.poll()
        self.assertEqual({name: completion.get(name) for name in expected}, expected)

    def assert_memories_are_as_expected(self) -> None:
        self.assertTrue(self.requester.memory_is_as_expected(), "the requester's memory differs")
        self.assertTrue(self.responder.memory_is_as_expected(), "the responder's memory differs")

    def assert_skerry_counted(self, requester: dict[str, int], responder: dict[str, int]) -> None:
        self.assert_counted(**(requester if self.skerry_requests else responder))

    def syndromes(self) -> set[int]:
        """Those of the responder's NAKs."""
        packets = [p for p in self.tap.packets if p.from_guest == self.responder.is_guest]
        return {p.syndrome for p in packets if p.syndrome is not None and p.syndrome >= 0x20}

    def exchange(self, messages: Sequence[Message], **more: int) -> None:
        """Posts them all, and then checks every completion and both memories."""
        checks = [self.post(opcode, length, **more) for opcode, length in messages]
        for message, check in zip(messages, checks, strict=True):
            try:
                check()
            except AssertionError as error:
                error.add_note(f"{message} on {self.service!r}")
                raise
        self.assert_memories_are_as_expected()

    def post(self, opcode: Op, length: int, **more: int) -> Callable[[], None]:
        """Returns the check of its completions."""
        requester, responder = self.requester, self.responder
        header = GRH_BYTES if self.service == Service.UD else 0
        at = self.allocate(header + length, 8 if opcode in ATOMICS else 1)
        order = responder.remote(at) | {"immediate": IMMEDIATE, "qkey": QKEY}
        received = {"id": at, "length": header + length, "flags": peer.WITH_GRH if header else 0}
        if opcode in [*SENDS, *WRITES, Op.SEND_INVALIDATE]:
            responder.expect(at + header, requester.fill(at, length, seed=at))
        else:
            requester.expect(at, responder.fill(at, length, seed=at))
        if opcode in ATOMICS:
            order |= self._plan_atomic(opcode, at)
        if opcode in (Op.SEND_IMMEDIATE, Op.WRITE_IMMEDIATE):
            received |= {"flags": received["flags"] | peer.WITH_IMMEDIATE, "immediate": IMMEDIATE}
        if opcode == Op.SEND_INVALIDATE:
            received |= {"flags": peer.WITH_INVALIDATE, "invalidated": more["rkey"]}
        if header:
            received["source_qpn"] = requester.own["qpn"]
        if opcode == Op.WRITE_IMMEDIATE:
            responder.receive(at, 0)
            received["opcode"] = peer.RECEIVED_WRITE
        elif opcode in [*SENDS, Op.SEND_INVALIDATE]:
            responder.receive(at, header + length)
            received["opcode"] = peer.RECEIVED
        requester.post(opcode, at, length, **(order | more))

        def check() -> None:
            self.assert_completes(requester, id=at)
            if "opcode" in received:
                self.assert_completes(responder, **received)
            if header:
                self._check_network_header(at)

        return check

    def _plan_atomic(self, opcode: Op, at: int) -> dict[str, int]:
        old = int.from_bytes(self.responder.memory[at : at + 8], "little")
        operand = 0xFEDC_BA98_7654_3210
        matches = opcode == Op.COMPARE_SWAP and at // 8 % 4 < 2
        new = (old + operand) % (1 << 64) if opcode == Op.FETCH_ADD else old
        self.responder.expect(at, (operand if matches else new).to_bytes(8, "little"))
        return {"operand": old if matches else operand, "swap": operand}

    def _check_network_header(self, at: int) -> None:
        header = self.responder.peek(at, GRH_BYTES)
        source, destination = (end.ips[self.ipv6] for end in (self.requester, self.responder))
        self.assertEqual(header[0 if self.ipv6 else 20] >> 4, source.version)
        self.assertTrue(header.endswith(source.packed + destination.packed), header.hex())
        self.responder.expect(at, header)

    def bind_window(self) -> int:
        window = self.responder.own["window"]
        self.responder.post(Op.BIND, 0, 0, rkey=window)
        self.assert_completes(self.responder)
        return window

    def lose_once(self, sender: Peer, index: int) -> None:
        """Loses that end's first packet with the connection's `index`th PSN."""
        lost = (sender.is_guest, (FIRST_PSN + index) % (1 << 24))
        self.tap.lose_once(lambda packet: (packet.from_guest, packet.psn) == lost)


class Cases(VerbsTest):
    def test_reliable_connections_carry_every_opcode(self) -> None:
        self.begin()
        for ipv6 in [False, True]:
            self.connect(Service.RC, ipv6)
            for opcode in [*SENDS, *WRITES, Op.READ]:
                self.exchange([(opcode, length) for length in (LENGTHS if not ipv6 else [2500])])
            self.exchange([(Op.FETCH_ADD, 8)] * 2 + [(Op.COMPARE_SWAP, 8)] * 4)
            self.exchange([(Op.SEND, 64), (Op.WRITE, 7)], flags=peer.SEND_INLINE)
            self.assertEqual(self.syndromes(), set())
        self.assert_skerry_counted(
            {"tx_requests": 70, "rx_read_responses": 25}, {"rx_requests": 70, "rx_atomics": 12}
        )

    def test_a_send_invalidates_a_window(self) -> None:
        self.begin()
        for length in [10, 2500]:
            self.connect(Service.RC)
            window = self.bind_window()
            self.exchange([(Op.WRITE, 100), (Op.READ, 100)], rkey=window)
            self.exchange([(Op.SEND_INVALIDATE, length)], rkey=window)
            self.requester.post(Op.READ, 0, 8, remote=self.responder.own["address"], rkey=window)
            self.assert_completes(self.requester, status=Status.REMOTE_ACCESS)
        self.assert_skerry_counted({"rx_error_naks": 2}, {"tx_error_naks": 2})

    def test_unreliable_connections_carry_every_opcode(self) -> None:
        self.begin()
        for ipv6 in [False, True]:
            self.connect(Service.UC, ipv6)
            # Only the last completion shows that the WRITEs before it have landed.
            self.exchange(list(itertools.product(WRITES + SENDS, LENGTHS if not ipv6 else [2500])))
        self.assert_skerry_counted({"tx_requests": 56}, {"rx_requests": 56})

    def test_datagrams_carry_both_opcodes_and_their_network_header(self) -> None:
        self.begin()
        for ipv6 in [False, True]:
            self.connect(Service.UD, ipv6)
            self.exchange(list(itertools.product(SENDS, [0, 61, 4096])))
        self.assert_skerry_counted({"tx_requests": 12}, {"rx_requests": 12})

    def test_the_smallest_and_largest_mtu(self) -> None:
        self.begin()
        for mtu in [Mtu.B256, Mtu.B4096]:
            self.connect(Service.RC, mtu=mtu)
            length = 300_001 if LONG_RUN else 9001
            self.exchange([(Op.SEND, length), (Op.WRITE, length), (Op.READ, length)])
        self.assert_skerry_counted({"rx_read_responses": 39}, {"tx_read_responses": 39})

    def test_a_sequence_nak_brings_the_lost_request_again(self) -> None:
        self.begin()
        self.connect(Service.RC)
        self.lose_once(self.requester, 6)
        self.exchange([(Op.WRITE, 10_000)])
        self.assertEqual(self.syndromes(), {0x60})
        self.assert_skerry_counted({"rx_sequence_naks": 1, "tx_resent": 1}, {"tx_sequence_naks": 1})

    def test_lost_responses_are_asked_for_again_and_an_atomic_acts_once(self) -> None:
        self.begin()
        self.connect(Service.RC, timeout=18)
        self.lose_once(self.responder, 2)
        self.exchange([(Op.READ, 5000)])
        self.lose_once(self.responder, 5)
        self.exchange([(Op.FETCH_ADD, 8), (Op.WRITE, 8)])
        self.assert_skerry_counted({"tx_resent": 2}, {"rx_duplicates": 2, "rx_atomic_replays": 1})

    # Soft-RoCE takes a plain acknowledgement with a READ's or an atomic's PSN for its response.
    def test_the_answer_to_a_duplicate_does_not_complete_the_request_behind_it(self) -> None:
        self.begin()
        for opcode in [Op.READ, Op.FETCH_ADD]:
            self.connect(Service.RC, timeout=17)
            self.lose_once(self.responder, 0)
            self.lose_once(self.responder, 1)
            self.exchange([(Op.WRITE, 8), (opcode, 8)])
        self.assert_skerry_counted({"tx_resent": 4}, {"rx_duplicates": 4})

    def test_a_receiver_that_is_not_ready_is_tried_until_it_is(self) -> None:
        self.begin()
        self.connect(Service.RC)
        self.responder.expect(0, self.requester.fill(0, 2500, seed=1))
        self.requester.post(Op.SEND, 0, 2500)
        self.eventually(lambda: bool(self.syndromes()))
        self.responder.receive(0, 2500)
        self.assert_completes(self.requester)
        self.assert_completes(self.responder, length=2500)
        self.assert_memories_are_as_expected()
        self.assertIn(0x20 | 24, self.syndromes())

        self.connect(Service.RC, rnr_retry=2)
        self.requester.post(Op.SEND, 0, 8)
        self.assert_completes(self.requester, status=Status.RNR_RETRIES_EXCEEDED)
        self.assert_skerry_counted({"rx_rnr_naks": 4}, {"tx_rnr_naks": 4})

    def assert_refused_with(self, syndrome: int, status: Status) -> None:
        self.assert_completes(self.requester, status=status)
        self.assertEqual(self.syndromes(), {syndrome})

    def test_an_invalid_request_is_refused(self) -> None:
        self.begin()
        self.connect(Service.RC)
        # Soft-RoCE posts no misaligned atomic, and calls an overlong SEND an operational error.
        if self.skerry_requests:
            self.requester.post(Op.FETCH_ADD, 0, 8, operand=1, **self.responder.remote(4))
        else:
            self.responder.receive(0, 100)
            self.requester.post(Op.SEND, 0, 101)
        self.assert_refused_with(0x61, Status.REMOTE_INVALID_REQUEST)
        self.assert_memories_are_as_expected()
        self.assert_skerry_counted({"rx_error_naks": 1}, {"tx_error_naks": 1})

    def test_a_wrong_key_or_range_is_refused(self) -> None:
        self.begin()
        for opcode, at, flip in [
            (Op.WRITE, 0, 1),
            (Op.READ, 0, 1),
            (Op.COMPARE_SWAP, 0, 1),
            (Op.WRITE, peer.MEMORY_BYTES - 7, 0),
        ]:
            self.connect(Service.RC)
            self.requester.fill(0, 8, seed=1)
            remote = self.responder.remote(at)
            self.requester.post(opcode, 0, 8, swap=1, **remote | {"rkey": remote["rkey"] ^ flip})
            self.assert_refused_with(0x62, Status.REMOTE_ACCESS)
            self.assert_memories_are_as_expected()
        self.assert_skerry_counted({"rx_error_naks": 4}, {"tx_error_naks": 4})

    def test_a_receive_with_a_wrong_key_is_an_operational_error(self) -> None:
        self.begin()
        self.connect(Service.RC)
        self.responder.receive(0, 100, lkey=self.responder.own["lkey"] ^ 1)
        self.requester.fill(0, 100, seed=1)
        self.requester.post(Op.SEND, 0, 100)
        self.assert_refused_with(0x63, Status.REMOTE_OPERATION)
        self.assert_memories_are_as_expected()
        self.assert_skerry_counted({"rx_error_naks": 1}, {"tx_error_naks": 1})

    def test_every_opcode_survives_two_percent_loss(self) -> None:
        self.begin("--loss", 0.02)
        chance = random.Random(1)
        for _ in range(4 if LONG_RUN else 1):
            self.connect(Service.RC, timeout=18, mtu=Mtu.B256)
            opcodes = chance.sample([*SENDS, *WRITES, Op.READ, *ATOMICS] * 5, k=35)
            self.exchange([(op, 8 if op in ATOMICS else chance.randrange(6000)) for op in opcodes])
        stats = self.stop()
        self.assertGreater(stats["nics"]["skerry0"]["link"]["frames_lost"], 0)
        self.assertGreater(stats["outside"]["port:0"]["link"]["frames_lost"], 0)
        self.assert_skerry_counted({"tx_resent": 1}, {"rx_out_of_sequence": 1})
