"""Sends frames from skerry0 through verbs, and prints what a flow of skerry1 receives.

Each line of the input is a frame in hexadecimal, behind a + if it asks for checksums. All are for
one MAC address. It runs on Debian's Python, which has pyverbs.
"""

# mypy: disable-error-code="import-not-found"

import random
import sys
import time
from typing import Any

from pyverbs import enums
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.flow import Flow, FlowAttr
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.spec import EthSpec
from pyverbs.wr import SGE, RecvWR, SendWR

SLOT = 4200  # Frames start at every alignment.
PIECES = 4
INLINE = 128
DEADLINE_SECONDS = 200


class Port:
    def __init__(self, name: str, frames: int) -> None:
        self.context = Context(name=name)
        self.domain = PD(self.context)
        self.memory = MR(self.domain, frames * SLOT, enums.IBV_ACCESS_LOCAL_WRITE)
        self.cq = CQ(self.context, frames)
        room = QPCap(frames, frames, PIECES, 1, INLINE)
        request = QPInitAttr(enums.IBV_QPT_RAW_PACKET, scq=self.cq, rcq=self.cq, cap=room)
        self.qp = QP(self.domain, request, QPAttr())

    def piece(self, start: int, end: int) -> Any:
        return SGE(self.memory.buf + start, end - start, self.memory.lkey)

    def completions(self, count: int) -> list[Any]:
        deadline = time.monotonic() + DEADLINE_SECONDS
        taken: list[Any] = []
        while len(taken) < count and time.monotonic() < deadline:
            taken += self.cq.poll(count)[1]
            time.sleep(0.01)
        if [each.status for each in taken] != [enums.IBV_WC_SUCCESS] * count:
            sys.exit(f"of {count} completions came {[each.status for each in taken]}")
        return taken


def main() -> None:
    lines = sys.stdin.read().split()
    frames = [bytes.fromhex(line.lstrip("+")) for line in lines]
    sender, receiver = Port("skerry0", len(frames)), Port("skerry1", len(frames))
    rule = FlowAttr(num_of_specs=1)
    rule.specs.append(EthSpec(dst_mac=frames[0][:6].hex(":")))
    flow = Flow(receiver.qp, rule)
    generator = random.Random(1)
    chain: list[Any] = [None]
    for number, frame in enumerate(frames):
        start = number * SLOT + number % 64
        slot = receiver.piece(number * SLOT, (number + 1) * SLOT)
        receiver.qp.post_recv(RecvWR(number, 1, [slot]))
        sender.memory.write(frame, len(frame), start)
    for number, frame in reversed(list(enumerate(frames))):
        start = number * SLOT + number % 64
        cuts = sorted(generator.choices(range(len(frame)), k=number % PIECES))
        ends = zip([0, *cuts], [*cuts, len(frame)], strict=True)
        pieces = [sender.piece(start + low, start + high) for low, high in ends]
        flags = enums.IBV_SEND_SIGNALED
        flags |= enums.IBV_SEND_IP_CSUM if lines[number].startswith("+") else 0
        flags |= enums.IBV_SEND_INLINE if len(frame) <= INLINE and number % 3 == 0 else 0
        chain.append(SendWR(num_sge=len(pieces), sg=pieces, send_flags=flags, next_wr=chain[-1]))
    sender.qp.post_send(chain[-1])
    sender.completions(len(frames))
    for arrival in receiver.completions(len(frames)):
        print(receiver.memory.read(arrival.byte_len, arrival.wr_id * SLOT).hex())
    flow.close()


if __name__ == "__main__":
    main()
