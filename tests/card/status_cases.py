"""`skerry status` on a card, where registers are all that there is to read."""

import json
import signal
from pathlib import Path

from tests.card.rig import SECOND_CARD, GuestTest

LATE_RECEIVER = Path("tests/status/late_receiver").absolute()
MAC_RX_STATUS = 0x8204


class Cases(GuestTest):
    def test_it_names_a_missing_receive_and_a_link_that_has_gone_down(self) -> None:
        self.guest.put(LATE_RECEIVER)
        device = f"vfio:{SECOND_CARD},poll_us=20000"
        daemon = self.start_in_guest("skerry", "serve", "--device", device, "--ip", "192.0.2.3/24")
        daemon.await_output("ready at")
        program = self.start_in_guest("(echo send; sleep 1000) | late_receiver")
        program.await_output("send")
        self.eventually(lambda: "to post a receive" in self.guest.run("skerry status").stdout)

        self.misbehave(reads={MAC_RX_STATUS: 0})
        [card] = json.loads(self.guest.run("skerry status --json").stdout)["devices"]

        causes = [qp["finding"]["causes"] for qp in card["qps"] if qp["pid"] is not None]
        self.assertEqual(causes, [["no_receive"], ["no_receive"]])
        self.assertEqual([finding["causes"] for finding in card["findings"]], [["link_down"]])
        program.kill()
        daemon.signal(signal.SIGTERM)
        daemon.wait()
