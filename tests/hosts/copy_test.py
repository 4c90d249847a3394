"""`skerry copy --device`, in loopback and between two hosts."""

import json
import signal
import stat
import unittest
from subprocess import PIPE

from sw.cli.testing.command import KIB
from tests.hosts.two_hosts import TwoHostsTest

OPS = ["write", "read", "send"]
# More pieces than there are slots, and a short last one.
MANY_PIECES = 1280 * KIB + 3


class CopyTest(TwoHostsTest):
    def copy(self, size, *options):
        content = self.random_file("src", size).read_bytes()
        listener, address = self.listen("copy", "dst", "--json")
        report = self.skerry_json("copy", "src", "--device", "skerry0", "--peer", address, *options)
        self.assertEqual(json.loads(self.finish(listener)[0]), report)
        self.assertTrue((self.folder / "dst").read_bytes() == content)
        self.assertEqual(report["bytes"], size)
        return report

    def counters(self):
        self.skerry("run", "--attach", "--stats", "stats", "--", "true")
        nics = json.loads((self.folder / "stats").read_text())["nics"]
        return [nic["counters"] for nic in nics.values()]

    def test_each_op_moves_any_size_between_two_hosts(self):
        self.serve()
        for op in OPS:
            for size in [0, 256 * KIB, MANY_PIECES]:
                with self.subTest(op=op, size=size):
                    report = self.copy(size, "--op", op)
                    self.assertEqual(report["route"], "link")
                    self.assertAlmostEqual(report["gbps"], 8 * size / report["simulated_ns"])
                    self.assertLess(report["gbps"], 100)

    def test_the_op_and_the_mtu_decide_the_packets(self):
        self.serve()
        self.copy(16 * KIB, "--op", "read", "--mtu", 512)
        sender, receiver = self.counters()
        self.assertEqual((sender["tx_read_responses"], receiver["tx_read_responses"]), (32, 0))

    def serve_nics(self, first, second):
        (self.folder / "fabric").write_text(f"[[nic]]\n{first}\n[[nic]]\n{second}\n")
        self.serve("--fabric", "fabric")

    def test_the_smaller_mtu_is_taken_and_a_larger_one_refused(self):
        self.serve_nics("mtu = 2048", "mtu = 1024")
        self.copy(16 * KIB)
        self.assertEqual(self.counters()[1]["rx_requests"], 16)
        words = ["copy", "src", "--device", "skerry0"]
        self.assert_refused("at most 2048, the MTU of skerry0", *words, "new", "--mtu", 4096)
        listener, address = self.listen("copy", "new")
        self.assert_refused("at most 1024, the peer's", *words, "--peer", address, "--mtu", 2048)
        self.finish(listener, code=1)

    def test_a_peer_in_another_subnet_needs_the_gateway(self):
        self.serve_nics(
            'addresses = [{ip = "10.1.0.1", gateway = "10.1.0.9"}]', 'addresses = ["10.2.0.1"]'
        )
        self.random_file("src", 10)
        listener, address = self.listen("copy", "dst")
        outcome = self.skerry("copy", "src", "--device", "skerry0", "--peer", address, code=1)
        self.assertIn("10.1.0.9", outcome.stderr)
        self.finish(listener, code=1)

    def test_it_survives_loss(self):
        self.serve("--loss", 0.05)
        self.copy(300 * KIB)

    def test_one_nic_says_that_it_uses_loopback(self):
        self.serve()
        source = self.random_file("src", 300 * KIB)
        for op in OPS:
            outcome = self.skerry("copy", "src", op, "--device", "skerry1", "--op", op)
            self.assertIn("skerry1 uses loopback", outcome.stderr)
            self.assertRegex(outcome.stdout, f"by {op.upper()} over loopback in .* simulated time")
            self.assertTrue((self.folder / op).read_bytes() == source.read_bytes())
        first, second = self.counters()
        self.assertEqual(first["rx_requests"], 0)
        self.assertGreater(second["looped_frames"], 3 * 75)

    def test_a_new_file_has_no_more_permissions_than_its_source(self):
        self.serve()
        self.random_file("src", 1).chmod(0o600)
        self.copy(10)
        self.assertEqual(stat.S_IMODE((self.folder / "dst").stat().st_mode), 0o600)

    def test_a_dead_link_fails_both_ends_and_leaves_the_old_file(self):
        self.serve("--loss", 1)
        self.random_file("src", 10)
        (self.folder / "dst").write_text("old")
        listener, address = self.listen("copy", "dst")
        outcome = self.skerry("copy", "src", "--device", "skerry0", "--peer", address, code=1)
        self.assertIn("the peer's NIC did not answer", outcome.stderr)
        self.assertRegex(self.finish(listener, code=1)[1], "the peer failed: a WRITE .*retry")
        self.assertEqual((self.folder / "dst").read_text(), "old")

    def test_the_sender_fails_if_the_file_cannot_be_written(self):
        self.serve()
        self.random_file("src", 10)
        listener, address = self.listen("copy", "/dev/full")
        outcome = self.skerry("copy", "src", "--device", "skerry0", "--peer", address, code=1)
        self.assertRegex(outcome.stderr, "the peer failed: .*No space left")
        self.finish(listener, code=1)

    def start_endless_copy(self):
        listener, address = self.listen("copy", "dst")
        sender = self.start("copy", "-", "--device", "skerry0", "--peer", address, stdin=PIPE)
        sender.stdin.write(bytes(512 * KIB))  # Far more than a pipe holds.
        return listener, sender

    def test_a_sender_that_ends_in_the_middle_leaves_no_file(self):
        self.serve()
        for number, cause in [(signal.SIGKILL, "closed"), (signal.SIGTERM, "failed: ")]:
            listener, sender = self.start_endless_copy()
            sender.send_signal(number)
            self.assertIn(f"the peer {cause}", self.finish(listener, code=1)[1])
            self.finish(sender, code=-number)
            self.assertEqual(self.files(), [".daemon"])

    def test_the_daemons_death_ends_the_copy(self):
        daemon = self.serve()
        listener, _ = self.start_endless_copy()
        daemon.kill()
        self.assertRegex(self.finish(listener, code=1)[1], "has stopped answering|daemon|device")


if __name__ == "__main__":
    unittest.main()
