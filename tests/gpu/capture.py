"""The examples' frames in a capture of a 100 Gb/s link, as tshark reads them."""

import math
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

NANOSECONDS_PER_BYTE = Decimal("0.08")
OVERHEAD_BYTES = 24  # Preamble, FCS and gap.


class Frame(NamedTuple):
    start: int  # When it took the link, in ns.
    size: int
    number: int


def start_of(stamp: str, size: int) -> int:
    """A stamp is the frame's end, rounded down."""
    return math.ceil(Decimal(stamp) * 10**9 - (size + OVERHEAD_BYTES) * NANOSECONDS_PER_BYTE)


def read_frames(capture: Path) -> list[Frame]:
    command = ["tshark", "-r", str(capture), "-Y", "eth.type == 0x88b5", "-T", "fields"]
    command += ["-e", "frame.time_epoch", "-e", "frame.len", "-e", "data.data"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [
        Frame(start_of(end, int(size)), int(size), int(data[:8], 16))
        for end, size, data in map(str.split, table.splitlines())
    ]
