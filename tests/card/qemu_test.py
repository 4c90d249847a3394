"""`skerry serve --pci` and `skerry qemu`, as users start them."""

import json
import os
import socket
import struct
import time
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, SKERRY, long_run
from tests.card.rig import CARD, GUEST
from tests.daemon.jobs import JobTest

QEMU = ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-machine", "q35", "-S"]


class QemuTest(JobTest):
    def serve(self, *words):
        self.daemon = self.start("serve", "--socket", "daemon", "--pci", "card", *words)
        return self.read_until(self.daemon.stdout.fileno(), b"ready at daemon\n")

    def attach(self, *words):
        return self.skerry("run", "--attach", "--socket", "daemon", *words).stdout

    def connect(self):
        connection = self.enterContext(socket.socket(socket.AF_UNIX))
        connection.settimeout(DEADLINE_SECONDS)
        connection.connect(str(self.folder / "card"))
        return connection

    def stop(self):
        self.daemon.terminate()
        self.assertEqual(self.daemon.wait(DEADLINE_SECONDS), 0)

    def test_the_last_nic_is_the_guests_and_clients_get_the_others(self):
        self.assertRegex(self.serve(), r"\Askerry0 .*\na card for QEMU at card\nready")
        listing = self.attach("ibv_devices")
        self.assertIn("skerry0", listing)
        self.assertNotIn("skerry1", listing)
        self.stop()
        self.assertEqual(self.files(), [])

    def test_the_only_nic_may_be_the_guests(self):
        self.serve("--nics", 1, "--stats", "stats.json")
        self.assertNotIn("skerry0", self.attach("ibv_devices"))
        self.stop()
        stats = json.loads((self.folder / "stats.json").read_text())
        self.assertEqual(stats["nics"]["skerry0"]["counters"]["tx_frames"], 0)

    def test_after_nonsense_the_next_peer_reads_the_engine_and_then_the_daemon_sleeps(self):
        self.serve()
        self.connect().sendall(b"GET / HTTP/1.1\r\n\r\n")
        complaint = self.read_until(self.daemon.stderr.fileno(), b"\n")
        self.assertIn("card at 'card': dropped QEMU: x-pci-proxy-dev sends no command", complaint)

        peer = self.connect()
        peer.sendall(struct.pack("<4Q2I", 5, 24, 0x100000, 0, 4, 1))
        self.assertEqual(peer.recv(24)[16:], b"YRKS\0\0\0\0")

        state = Path(f"/proc/{self.daemon.pid}/schedstat")

        def has_slept():
            before = state.read_text()
            time.sleep(0.2)
            return state.read_text() == before

        self.eventually(has_slept)

    def test_a_qemu_without_an_iommu_is_told_so(self):
        self.serve()
        qemu = self.start("qemu", "--pci", "card", "--", *QEMU)
        complaint = self.read_until(qemu.stderr.fileno(), b"\n")
        self.assertRegex(complaint, "cannot plug the card in: .* -device intel-iommu")

    def test_wrong_arguments_are_refused(self):
        self.random_file("file", 1)
        serve = ["serve", "--socket", "other", "--pci"]
        self.assert_refused("each --pci needs a NIC", *serve, "a", "--pci", "b", "--nics", 1)
        self.assert_refused("same file", *serve, "a", "--port", "a")
        self.assert_refused("not a socket", *serve, "file")
        self.assert_refused("--pci cannot", *serve, "a", "--device", f"vfio:{CARD},ip=192.0.2.1")
        self.assert_refused("--pci", "qemu", "--", *QEMU)
        self.assert_refused("start 'skerry serve'", "qemu", "--pci", "card", "--", *QEMU)
        self.serve()
        self.assert_refused("COMMAND is missing", "qemu", "--pci", "card")
        self.assert_refused("cannot run 'absent'", "qemu", "--pci", "card", "--", "absent")

    @long_run
    def test_one_guest_after_another_has_the_card_and_the_run_replays(self):
        self.serve("--first-ip", "192.0.2.1", "--record", "recording")
        name = f"vfio:{CARD},ip=192.0.2.10/24,timeout_ms=120000"
        selftest = ["skerry", "selftest", "--device", name, "--peer", "192.0.2.1", "--timeout", 120]
        environment = os.environ | {"PATH": f"{SKERRY.parent}:{os.environ['PATH']}"}
        for _ in range(2):
            guest = [GUEST, "--pci", "card", "--add", "skerry", *selftest]
            self.skerry("run", "--attach", "--socket", "daemon", "--", *guest, env=environment)
            self.read_until(self.daemon.stderr.fileno(), b"QEMU has left\n")
        self.stop()
        self.skerry("replay", "recording")


if __name__ == "__main__":
    unittest.main()
