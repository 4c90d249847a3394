"""`copy` and `bench` on cards of their own."""

import json
import random

from sw.cli.testing.command import DEADLINE_SECONDS, KIB
from tests.card.rig import CARD, SECOND_CARD, GuestTest

PATIENT = ["--timeout", str(DEADLINE_SECONDS)]


class Cases(GuestTest):
    def setUp(self) -> None:
        super().setUp()
        self.content = random.randbytes(20 * KIB + 1)
        (self.guest.share / "original").write_bytes(self.content)
        self.copied = self.guest.share / "copied"
        self.copied.unlink(missing_ok=True)

    def test_one_card_copies_and_measures_in_loopback_and_claims_no_simulation(self) -> None:
        card = ["--device", f"vfio:{CARD}", *PATIENT]
        outcome = self.guest.run("skerry", "copy", "/share/original", "/share/copied", *card)
        self.assertIn(f"vfio:{CARD} uses loopback", outcome.stderr)
        self.assertRegex(outcome.stdout, "over loopback in .* by the NIC's clock")
        self.assertEqual(self.copied.read_bytes(), self.content)

        figures = self.guest.run("skerry", "bench", "latency", *card).stdout
        self.assertRegex(figures, r"latency \(by the NIC's clock, in loopback\)\n +write_ns +\d+")

    def test_a_file_crosses_between_two_cards_with_the_given_addresses(self) -> None:
        def copy(file: str, card: str, ip: str) -> list[str]:
            port = ["--ip", ip, "--vlan", "7", "--mtu", "2048"]
            return ["skerry", "copy", file, "--device", f"vfio:{card}", *port, "--json", *PATIENT]

        receive = copy("/share/copied", SECOND_CARD, "2001:db8::2/64")
        listener = self.start_in_guest(" ".join([*receive, "--listen 127.0.0.1:0 2>&1"]))
        address = listener.await_output(r"listening at (\S+)\n")[1]
        send = copy("/share/original", CARD, "2001:db8::1/64")
        report = json.loads(self.guest.run(*send, "--op", "read", "--peer", address).stdout)
        listener.wait()
        self.assertEqual(list(report), ["bytes", "ns", "gbps", "route"])
        self.assertEqual(report["route"], "link")
        self.assertEqual(self.copied.read_bytes(), self.content)
