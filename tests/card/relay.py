"""Stands between QEMU and a card, and makes the card misbehave on demand."""

import contextlib
import dataclasses
import json
import os
import socket
import struct
import threading
from pathlib import Path

ENGINE = 0x100000  # Its offset in the BAR.

_BAR_BYTES = 4 << 20
_HEADER = struct.Struct("<I4xQ")
_REPLY, _WRITE_CONFIG, _WRITE_BAR, _READ_BAR = 1, 2, 4, 5
_CONFIG_ACCESS = struct.Struct("<III")
_COMMAND_REGISTER, _BUS_MASTER = 4, 4


@dataclasses.dataclass
class Misbehaviour:
    all_ones: bool = False  # The BAR reads as all ones, and takes no write.
    deaf: bool = False  # It takes no write.
    no_dma: bool = False  # Bus mastering cannot be turned on.
    reads: dict[int, int] = dataclasses.field(default_factory=dict)  # By offset in the BAR.

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps(dataclasses.asdict(self)))
        draft.replace(path)

    @staticmethod
    def load(path: Path) -> "Misbehaviour":
        fields = json.loads(path.read_text())
        reads = {int(offset): value for offset, value in fields.pop("reads").items()}
        return Misbehaviour(reads=reads, **fields)

    def answer(self, command: int, offset: int) -> int | None:
        """None if the card itself is to answer."""
        if command == _WRITE_BAR:
            return 0 if self.all_ones or self.deaf else None
        return 2**64 - 1 if self.all_ones else self.reads.get(offset)


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(4096):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)


def _pass_messages_on(qemu: socket.socket, card: socket.socket, setting: Path) -> None:
    while True:
        header, files, _, _ = socket.recv_fds(qemu, _HEADER.size, 8)
        if not header:
            return
        command, size = _HEADER.unpack(header)
        body = qemu.recv(size, socket.MSG_WAITALL) if size else b""
        answer = None
        if command == _WRITE_CONFIG and Misbehaviour.load(setting).no_dma:
            offset, value, size = _CONFIG_ACCESS.unpack(body)
            if offset == _COMMAND_REGISTER:
                body = _CONFIG_ACCESS.pack(offset, value & ~_BUS_MASTER, size)
        if command == _WRITE_BAR:
            with setting.with_suffix(".writes").open("ab") as tally:
                tally.write(b".")
        if command in (_WRITE_BAR, _READ_BAR):
            offset = int.from_bytes(body[:8], "little") % _BAR_BYTES
            answer = Misbehaviour.load(setting).answer(command, offset)
        if answer is None:
            socket.send_fds(card, [header + body], files)
        else:
            qemu.sendall(_HEADER.pack(_REPLY, 8) + answer.to_bytes(8, "little"))
        for file in files:
            os.close(file)


def _relay(listener: socket.socket, card_path: Path, setting: Path) -> None:
    with contextlib.suppress(OSError), listener.accept()[0] as qemu:
        card = socket.socket(socket.AF_UNIX)
        with card:
            card.connect(str(card_path))
            threading.Thread(target=_copy, args=(card, qemu), daemon=True).start()
            if qemu.recv(1, socket.MSG_PEEK) == b"{":
                _copy(qemu, card)
            else:
                _pass_messages_on(qemu, card, setting)


def bar_writes(setting: Path) -> int:
    """How many the guest has made, whether or not the card took them."""
    tally = setting.with_suffix(".writes")
    return tally.stat().st_size if tally.exists() else 0


def start(path: Path, card_path: Path, setting: Path) -> socket.socket:
    """Serves one QEMU at `path`, which makes two connections. `setting` holds a Misbehaviour."""
    Misbehaviour().save(setting)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    for _ in range(2):
        threading.Thread(target=_relay, args=(listener, card_path, setting), daemon=True).start()
    return listener
