"""Works a `verbs_peer`, and keeps a model of what its memory should hold."""

import enum
import ipaddress
import zlib

from tests.softroce.rig import PATIENCE_SECONDS, Console

MEMORY_BYTES = 1 << 20

# The numbers are those of <infiniband/verbs.h>.
Service = enum.IntEnum("Service", {"RC": 2, "UC": 3, "UD": 4})
Mtu = enum.IntEnum("Mtu", {"B256": 1, "B512": 2, "B1024": 3, "B2048": 4, "B4096": 5})
SEND_INLINE = 8
WITH_GRH, WITH_IMMEDIATE, WITH_INVALIDATE = 1, 2, 8
KERNELS_WITH_INVALIDATE = 4
RECEIVED, RECEIVED_WRITE = 128, 129


class Op(enum.IntEnum):
    WRITE = 0
    WRITE_IMMEDIATE = 1
    SEND = 2
    SEND_IMMEDIATE = 3
    READ = 4
    COMPARE_SWAP = 5
    FETCH_ADD = 6
    BIND = 8
    SEND_INVALIDATE = 9


class Status(enum.IntEnum):
    SUCCESS = 0
    REMOTE_INVALID_REQUEST = 9
    REMOTE_ACCESS = 10
    REMOTE_OPERATION = 11
    RNR_RETRIES_EXCEEDED = 13


class Peer:
    def __init__(self, console: Console, ips: list[str], is_guest: bool) -> None:
        self._console = console
        self.ips = [ipaddress.ip_address(ip) for ip in ips]
        self.is_guest = is_guest
        self.memory = bytearray()
        self.own: dict[str, int] = {}
        if (greeting := console.hear()) != "ready":
            raise AssertionError(greeting)

    def ask(self, verb: str, **numbers: int) -> dict[str, int]:
        order = " ".join([verb, *(f"{name}={value:d}" for name, value in numbers.items())])
        self._console.say(order)
        answer = self._console.hear()
        if not all("=" in word for word in answer.split()):
            raise AssertionError(f"{'soft-RoCE' if self.is_guest else 'Skerry'}, {order}: {answer}")
        return {name: int(value) for name, value in (word.split("=") for word in answer.split())}

    def create(self, service: int) -> None:
        self._service = service
        self.own = self.ask("create", service=service)
        self.memory = bytearray(MEMORY_BYTES)

    def connect(self, other: "Peer", ipv6: bool, **attributes: int) -> None:
        gid = int(other.ips[ipv6]) | (0 if ipv6 else 0xFFFF << 32)
        high, low = divmod(gid, 1 << 64)
        path = {"gid_index": 1 + ipv6, "gid_high": high, "gid_low": low}
        self.ask("connect", peer_qpn=other.own["qpn"], **path, **attributes)

    def fill(self, at: int, length: int, seed: int) -> bytes:
        self.ask("fill", at=at, length=length, seed=seed)
        for index in range(at, at + length):
            seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
            self.memory[index] = seed >> 24
        return bytes(self.memory[at : at + length])

    def expect(self, at: int, data: bytes) -> None:
        self.memory[at : at + len(data)] = data

    def peek(self, at: int, length: int) -> bytes:
        words = (self.ask("peek", at=offset)["word"] for offset in range(at, at + length, 8))
        return b"".join(word.to_bytes(8, "little") for word in words)

    def memory_is_as_expected(self) -> bool:
        """It checks all of it, and so also finds bytes that went astray."""
        return self.ask("checksum")["crc"] == zlib.crc32(self.memory)

    def receive(self, at: int, length: int, **more: int) -> None:
        self.ask("receive", **(self._buffer(at, length) | more))

    def post(self, opcode: Op, at: int, length: int, **more: int) -> None:
        self.ask("post", opcode=opcode, **(self._buffer(at, length) | more))

    def remote(self, at: int) -> dict[str, int]:
        """How the other end names a place in this one's memory."""
        return {"remote": self.own["address"] + at, "rkey": self.own["rkey"]}

    def poll(self, seconds: int = PATIENCE_SECONDS // 4) -> dict[str, int]:
        completion = self.ask("poll", ms=seconds * 1000)
        if self.is_guest and completion:
            # Soft-RoCE claims a GRH for every service, and hands on one flag as the kernel has it.
            if self._service != Service.UD:
                completion["flags"] &= ~WITH_GRH
            if completion["flags"] == KERNELS_WITH_INVALIDATE:
                completion["flags"] = WITH_INVALIDATE
        return completion

    def _buffer(self, at: int, length: int) -> dict[str, int]:
        # Long buffers are in pieces, which end in the middle of packets.
        pieces = 0 if length == 0 else 1 if length < 1000 else 3
        return {"id": at, "at": at, "length": length, "pieces": pieces, "lkey": self.own["lkey"]}
