"""Frames and capture files, by way of tools that we did not write."""

import logging
import subprocess
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from scapy.contrib.roce import BTH
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader, RawPcapWriter

SOFT_ROCE = sorted(Path("tests/captures/softroce").absolute().glob("*.pcap"))
ROCEV2_PORT = 4791
ETHERNET = 1
ICRC_BYTES = 4

# Scapy 2.5 warns of any pcapng comment that does not end in a newline.
logging.getLogger("scapy.runtime").setLevel(logging.ERROR)


def run_tool(*words: str | Path) -> str:
    done = subprocess.run(words, check=True, capture_output=True, text=True, timeout=240)
    return done.stdout


def read_frames(path: Path) -> list[bytes]:
    with closing(RawPcapReader(str(path))) as reader:
        return [frame for frame, _ in reader]


def write_frames(
    path: Path, frames: Iterable[bytes], link_type: int = ETHERNET, **options: object
) -> Path:
    with RawPcapWriter(str(path), linktype=link_type, snaplen=262_144, **options) as writer:
        writer.write_header(None)
        for frame in frames:
            writer.write_packet(frame, sec=0, usec=0)
    return path


def rocev2_span(frame: bytes) -> range | None:
    """Where a RoCEv2 frame has its transport headers, payload and ICRC."""
    packet = Ether(frame)
    if UDP not in packet or packet[UDP].dport != ROCEV2_PORT:
        return None
    start = len(frame) - len(packet[UDP].original)
    while frame[start + 2 : start + 4] != ROCEV2_PORT.to_bytes(2):  # Padding shifts the guess.
        start -= 1
    return range(start + 8, start + packet[UDP].len)


def rocev2_frames(path: Path) -> list[bytes]:
    return [frame for frame in read_frames(path) if rocev2_span(frame)]


def flip_bit(frame: bytes, bit: int) -> bytes:
    flipped = bytearray(frame)
    flipped[bit // 8] ^= 1 << bit % 8
    return bytes(flipped)


def scapy_agrees_with_icrc(frame: bytes) -> bool:
    """For IPv4 only: Scapy 2.5 computes a wrong ICRC for IPv6."""
    span = rocev2_span(frame)
    if span is None:
        return False
    unpadded = frame[: span.stop]
    return bool(Ether(unpadded)[BTH].compute_icrc(None) == unpadded[-ICRC_BYTES:])
