"""A cable from the guest to a fabric's port, which shows its packets and can lose chosen ones."""

import contextlib
import enum
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# The bytes before the UDP header, and the place of the protocol, by EtherType.
IP_LAYOUTS = {b"\x08\x00": (34, 23), b"\x86\xdd": (54, 20)}
UDP = 17
ROCE_PORT = 4791
ACKNOWLEDGE = 0x11
MANAGER_QPN = 1


class Message(enum.IntEnum):
    """Of the connection manager."""

    REQUEST = 0x10
    REJECT = 0x12
    REPLY = 0x13
    READY = 0x14


@dataclass(frozen=True)
class Packet:
    from_guest: bool
    psn: int
    syndrome: int | None  # Of an acknowledgement.
    message: int | None  # Of a datagram to QP 1.


def parse(frame: bytes, from_guest: bool) -> Packet | None:
    udp, protocol = IP_LAYOUTS.get(frame[12:14], (0, 0))
    if not udp or frame[protocol] != UDP or int.from_bytes(frame[udp + 2 : udp + 4]) != ROCE_PORT:
        return None
    header = frame[udp + 8 :]
    syndrome = header[12] if header[0] == ACKNOWLEDGE else None
    message = int.from_bytes(header[36:38]) if int.from_bytes(header[5:8]) == MANAGER_QPN else None
    return Packet(from_guest, int.from_bytes(header[9:12]), syndrome, message)


class Tap:
    """The guest stays plugged in while fabrics come and go, so that all tests share one boot."""

    def __init__(self, guest: socket.socket) -> None:
        self.packets: list[Packet] = []
        self._guest = guest
        self._fabric: socket.socket | None = None
        self._victims: list[Callable[[Packet], bool]] = []
        self._lock = threading.Lock()
        self._start(guest, from_guest=True)

    def plug_into(self, port: Path) -> None:
        fabric = socket.socket(socket.AF_UNIX)
        fabric.connect(str(port))
        self._fabric, self._victims, self.packets = fabric, [], []
        self._start(fabric, from_guest=False)

    def lose_once(self, victim: Callable[[Packet], bool]) -> None:
        with self._lock:
            self._victims.append(victim)

    def _start(self, source: socket.socket, from_guest: bool) -> None:
        threading.Thread(target=self._carry, args=(source, from_guest), daemon=True).start()

    def _carry(self, source: socket.socket, from_guest: bool) -> None:
        with contextlib.suppress(ConnectionResetError), source, source.makefile("rb") as stream:
            while length := stream.read(4):
                frame = stream.read(int.from_bytes(length))
                if len(frame) < int.from_bytes(length):
                    return
                target = self._fabric if from_guest else self._guest
                if self._passes(parse(frame, from_guest)) and target:
                    with contextlib.suppress(OSError):  # That end has gone.
                        target.sendall(length + frame)

    def _passes(self, packet: Packet | None) -> bool:
        if not packet:
            return True
        with self._lock:
            self.packets.append(packet)
            for victim in self._victims:
                if victim(packet):
                    self._victims.remove(victim)
                    return False
        return True
