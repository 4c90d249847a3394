"""`skerry serve`, and `skerry run --attach`."""

import json
import os
import signal
import socket
import stat
import subprocess
import unittest

from sw.cli.testing.command import DEADLINE_SECONDS
from tests.daemon.jobs import AS_NOBODY, RING_OF_WRITES, RUN_FAILED, JobTest, needs_two_users


class ServeTest(JobTest):
    def setUp(self):
        super().setUp()
        # The default socket is then in the test's folder.
        self.environment = {"XDG_RUNTIME_DIR": str(self.folder), "PATH": os.environ["PATH"]}

    def serve(self, *words):
        daemon = self.start("serve", *words, env=self.environment)
        self.read_until(daemon.stdout.fileno(), b"\nready at ")
        return daemon

    def attach(self, *words, **options):
        return self.skerry("run", "--attach", *words, env=self.environment, **options)

    def stop(self, daemon, number=signal.SIGTERM):
        daemon.send_signal(number)
        self.assertEqual(daemon.wait(DEADLINE_SECONDS), 0)

    def acks(self, name):
        nics = json.loads((self.folder / name).read_text())["nics"]
        return [nic["counters"]["rx_acks"] for nic in nics.values()]

    def test_programs_join_it_at_a_private_default_path(self):
        daemon = self.serve("--stats", "all.json")
        self.assertEqual(self.read_line(daemon), f"{self.folder}/skerry/socket")
        for name, mode in [("skerry", 0o700), ("skerry/socket", 0o600)]:
            self.assertEqual(stat.S_IMODE((self.folder / name).stat().st_mode), mode)

        subprocess.run([RING_OF_WRITES], env=self.environment, check=True, capture_output=True)
        outcome = self.attach("--stats", "so_far.json", "--", RING_OF_WRITES)
        self.stop(daemon, signal.SIGINT)

        self.assertIn("heard skerry1", outcome.stdout)
        self.assertRegex(outcome.stderr, "skerry0: busy for .*, sent 2 frames")
        self.assertEqual(self.acks("so_far.json"), [2, 2])
        self.assertEqual(self.acks("all.json"), [2, 2])
        self.assertEqual(self.files(), ["all.json", "so_far.json"])

    def test_the_socket_may_be_relative_and_longer_than_the_kernel_takes(self):
        folder = self.folder / ("x" * 200)
        folder.mkdir()
        daemon = self.serve("--nics", 1, "--socket", folder / "s")
        self.attach("--socket", "s", "sh", "-c", 'cd / && exec "$0"', RING_OF_WRITES, cwd=folder)
        self.stop(daemon)
        self.assertEqual(list(folder.iterdir()), [])

    def test_a_live_socket_is_refused_and_a_stale_one_replaced(self):
        daemon = self.serve("--socket", "s")
        self.assert_refused("listening there already", "serve", "--socket", "s", "--pcap", "p")
        self.attach("--socket", "s", "--", "sh", "-c", "exit 3", code=3)
        daemon.kill()
        daemon.wait()
        self.assertEqual(self.files(), ["s"])
        self.assertIn("no daemon", self.attach("--socket", "s", "true", code=RUN_FAILED).stderr)

        self.stop(self.serve("--socket", "s"))
        self.assertEqual(self.files(), [])

    def test_no_other_file_is_replaced(self):
        (self.folder / "file").write_text("precious")
        (self.folder / "link").symlink_to("nowhere")
        (self.folder / "folder").mkdir()
        for name in ["file", "link", "folder"]:
            self.assert_refused("not a socket", "serve", "--socket", name)
        with socket.socket(socket.AF_UNIX) as other:
            other.bind(str(self.folder / "stream"))
            other.listen()
            self.assert_refused("another program's", "serve", "--socket", "stream")
        self.assert_refused("No such file", "serve", "--socket", "nowhere/s")
        self.assertEqual(self.files(), ["file", "folder", "link", "stream"])
        self.assertEqual((self.folder / "file").read_text(), "precious")

    def test_a_default_folder_that_others_can_open_is_refused(self):
        (self.folder / "skerry").mkdir()
        (self.folder / "skerry").chmod(0o755)
        self.assert_refused("only this user", "serve", env=self.environment)

    def test_flags_that_do_not_fit_a_card_are_refused_before_it_is_opened(self):
        card = ("serve", "--socket", "s", "--device", "vfio:ffff:ff:1f.7")
        addressed = (*card, "--ip", "10.0.0.2/24")
        for flag, value in [("--nics", 1), ("--loss", 0.1), ("--pcap", "p"), ("--pci", "p")]:
            self.assert_refused(f"{flag} cannot be used with --device", *addressed, flag, value)
        for flag, value in [("--ip", "10.0.0.2/24"), ("--vlan", 5), ("--mtu", 1024)]:
            self.assert_refused(f"{flag} requires --device", "serve", flag, value)
        for flag, values in {
            "--ip": ["10.0.0.3/33", "10.0.0.3/0", "10.0.0.3/", "host/24"],
            "--mac": ["01:00:5e:00:00:01", "00:00:00:00:00:00", "02:00"],
            "--vlan": [0, 4095],
            "--mtu": [128, 1500, 8192],
            "--gateway": ["10.0.0.1/24"],
        }.items():
            for value in values:
                self.assert_refused(f"{flag} must be", *addressed, flag, value)
        self.assert_refused("needs --ip", *card)
        self.assert_refused("no port can have", *card, "--ip", "224.0.0.1/24")
        self.assert_refused("twice", *addressed, "--ip", "10.0.0.2/16")
        self.assert_refused("of its IP version", *addressed, "--gateway", "fd00::1")
        self.assert_refused("once for IPv4", *addressed, *["--gateway", "10.0.0.1"] * 2)
        self.assert_refused("not a card's name", "serve", "--device", "skerry0", "--ip", "10.0.0.2")

        absent = self.skerry(*addressed, "--gateway", "10.0.0.1", "--stats", "s.json", code=1)
        self.assertIn("ffff:ff:1f.7", absent.stderr)
        self.assertEqual(self.files(), [])

    def test_a_command_that_outlives_the_daemon_keeps_its_exit_code(self):
        daemon = self.serve()
        outcome = self.attach("--", "sh", "-c", f"kill -KILL {daemon.pid}; exit 7", code=7)
        self.assertIn("the daemon ended before the command did", outcome.stderr)

    @needs_two_users
    def test_another_user_is_refused_at_both_ends_even_if_the_file_lets_them_in(self):
        programs = self.install("prefix")
        self.serve("--socket", "s")
        (self.folder / "s").chmod(0o777)
        outcome = self.attach(
            *("--socket", "s", "true"), executable=programs / "skerry", code=RUN_FAILED, **AS_NOBODY
        )
        self.assertIn("only its own user", outcome.stderr)

        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            os.seteuid(AS_NOBODY["user"])
            try:
                client.connect(str(self.folder / "s"))
            finally:
                os.seteuid(0)
            client.settimeout(DEADLINE_SECONDS)
            self.assertIn(b"only its own user", client.recv(1000))
            self.assertEqual(client.recv(1000), b"")


if __name__ == "__main__":
    unittest.main()
