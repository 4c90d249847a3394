"""`--port` and `--uplink`, with this test as the peer on the socket."""

import json
import socket
import stat
import subprocess
import threading
import time
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS
from tests.daemon.jobs import RUN_FAILED, JobTest
from tests.softroce.peer import Mtu, Op, Peer, Service, Status
from tests.softroce.rig import VERBS_PEER, Console

OWN_MAC = bytes.fromhex("020000000099")
NIC_MAC = bytes.fromhex("02534b000001")
WHO_HAS_THE_NIC = (
    b"\xff" * 6
    + OWN_MAC
    + bytes.fromhex("0806 0001 0800 0604 0001")
    + (OWN_MAC + socket.inet_aton("127.77.0.99"))
    + (bytes(6) + socket.inet_aton("127.77.0.1"))
)


def framed(frame):
    return len(frame).to_bytes(4) + frame


def frame_between(source, destination, size):
    return (destination + source + b"\x88\xb5").ljust(size, b"x")


class PortTest(JobTest):
    def serve(self, *words, name="a"):
        daemon = self.start("serve", "--socket", name, "--stats", f"{name}.json", *words)
        self.read_until(daemon.stdout.fileno(), f"ready at {name}\n".encode())
        return daemon

    def stop(self, daemon, name="a"):
        daemon.terminate()
        self.assertEqual(daemon.wait(DEADLINE_SECONDS), 0)
        return json.loads((self.folder / f"{name}.json").read_text())

    def plug(self, name="port"):
        peer = self.enterContext(socket.socket(socket.AF_UNIX))
        peer.settimeout(DEADLINE_SECONDS)
        peer.connect(str(self.folder / name))
        return peer

    def assert_answered(self, peer):
        peer.sendall(framed(WHO_HAS_THE_NIC))
        with peer.makefile("rb") as stream:
            answer = stream.read(int.from_bytes(stream.read(4)))
        self.assertEqual(answer[:14], OWN_MAC + NIC_MAC + b"\x08\x06")

    def test_a_peer_reaches_the_nics_and_shows_in_the_capture_and_the_statistics(self):
        daemon = self.serve("--port", "unused", "--port", "port", "--pcap", "wire.pcapng")
        self.assertEqual(stat.S_IMODE((self.folder / "port").stat().st_mode), 0o600)
        self.assert_answered(self.plug())
        stats = self.stop(daemon)

        self.assertEqual(self.files(), ["a.json", "wire.pcapng"])
        self.assertEqual(list(stats["switch"]["ports"]), ["skerry0", "skerry1", "port:0", "port:1"])
        unused, used = stats["outside"].values()
        self.assertEqual((unused["socket"], unused["counters"]["frames_unplugged"]), ("unused", 1))
        self.assertEqual([used["link"][way]["frames"] for way in ("sent", "received")], [1, 1])
        tshark = ["tshark", "-r", self.folder / "wire.pcapng", "-T", "fields"]
        fields = subprocess.check_output(
            [*tshark, "-e", "frame.interface_name", "-e", "arp.opcode"]
        )
        self.assertEqual(fields, b"port:1\t1\nskerry0\t2\n")

    def test_bad_peers_are_counted_and_the_next_one_is_served(self):
        daemon = self.serve("--nics", 1, "--port", "port")
        liar = self.plug()
        liar.sendall(b"\xff\xff\xff\xff")
        self.assertEqual(liar.recv(1), b"")
        with self.plug() as vanisher:
            vanisher.sendall(framed(WHO_HAS_THE_NIC)[:20])
        self.plug().sendall(b"\0\0")
        good = self.plug()
        self.assert_answered(good)
        self.assertEqual(self.plug().recv(1), b"")
        self.assert_answered(good)

        counters = self.stop(daemon)["outside"]["port:0"]["counters"]
        self.assertEqual(
            {name: count for name, count in counters.items() if count},
            {"peers": 4, "peers_wrong_length": 1, "peers_cut": 1, "peers_stalled": 1}
            | {"peers_refused": 1},
        )
        self.assertIn("'port': dropped a peer that stalled", daemon.stderr.read().decode())

    def test_a_flood_towards_a_peer_that_never_reads_holds_up_nobody(self):
        daemon = self.serve("--nics", 1, "--port", "flood", "--port", "deaf", "--port", "port")
        flooder, deaf = self.plug("flood"), self.plug("deaf")
        source, sink = (bytes([2, 0, 0, 0, 0, last]) for last in (1, 2))
        deaf.sendall(framed(frame_between(sink, source, 60)))
        flooder.recv(1)  # The switch now knows where the sink is.
        burst = framed(frame_between(source, sink, 9000)) * 400
        flooder.sendall(burst)
        done = threading.Event()

        def flood():
            while not done.is_set():
                flooder.sendall(burst)

        thread = threading.Thread(target=flood)
        thread.start()
        try:
            self.assert_answered(self.plug())
        finally:
            done.set()
            thread.join()
        self.assertGreater(
            self.stop(daemon)["outside"]["port:1"]["counters"]["frames_overflowed"], 0
        )

    def test_an_idle_daemon_does_not_wake(self):
        daemon = self.serve("--nics", 1, "--port", "port", "--port", "unused")
        self.assert_answered(self.plug())

        def rests():
            before = Path(f"/proc/{daemon.pid}/status").read_text()
            time.sleep(0.5)
            return (
                "State:\tS" in before and before == Path(f"/proc/{daemon.pid}/status").read_text()
            )

        self.eventually(rests)

    def test_two_fabrics_plug_together(self):
        fabrics = {
            "a": self.serve("--nics", 1, "--port", "port"),
            "b": self.serve("--nics", 1, "--uplink", "port", "--first-ip", "127.77.0.9", name="b"),
        }
        alice, bob = (
            Peer(Console(self.attach(name)), [ip], is_guest=False)
            for name, ip in [("a", "127.77.0.1"), ("b", "127.77.0.9")]
        )
        alice.create(Service.RC)
        bob.create(Service.RC)
        alice.connect(bob, ipv6=False, mtu=Mtu.B4096)
        bob.connect(alice, ipv6=False, mtu=Mtu.B4096)
        bob.expect(0, alice.fill(0, 100_000, seed=1))
        alice.post(Op.WRITE, 0, 100_000, **bob.remote(0))

        self.assertEqual(alice.poll()["status"], Status.SUCCESS)
        self.assertTrue(bob.memory_is_as_expected())
        counters = self.stop(fabrics["b"], "b")["nics"]["skerry0"]["counters"]
        self.assertEqual(counters["rx_icrc_ok"], 25)

    def attach(self, name):
        return self.start("run", "--attach", "--socket", name, VERBS_PEER, stdin=subprocess.PIPE)

    def test_run_has_the_port_for_as_long_as_its_command(self):
        self.skerry("run", "--port", "port", "test", "-S", "port")
        self.assertEqual(self.files(), [])

    def test_a_wrong_path_is_refused_and_harms_nothing(self):
        self.serve("--nics", 1, "--port", "port")
        peer = self.plug()
        (self.folder / "file").write_text("kept")
        for cause, words in [
            ("cannot listen at 'port'", ["--port", "port", "--pcap", "file"]),
            ("not a socket", ["--port", "file"]),
            ("cannot connect to 'absent'", ["--port", "new", "--uplink", "absent"]),
            ("are the same file", ["--port", "new", "--uplink", "./new"]),
            ("64 times", [word for index in range(65) for word in ("--port", index)]),
        ]:
            self.assert_refused(cause, "serve", "--socket", "b", *words)
        self.skerry("run", "--attach", "--socket", "a", "--port", "new", "true", code=RUN_FAILED)
        self.assertEqual((self.folder / "file").read_text(), "kept")
        self.assertEqual(self.files(), ["a", "a.json", "file", "port"])
        self.assert_answered(peer)


if __name__ == "__main__":
    unittest.main()
