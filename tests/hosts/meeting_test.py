"""How `copy` and `bench` meet: wrong flags, and a peer that is absent, stalls or talks nonsense."""

import contextlib
import signal
import socket
import struct
import time
import unittest
import zlib
from subprocess import PIPE

from sw.cli.testing.command import DEADLINE_SECONDS
from tests.hosts.two_hosts import TwoHostsTest

# The encoding as docs/two-hosts.md gives it.
PREAMBLE = b"SKERRY\0\1"
PULSE, FAILURE, HELLO, ENDPOINTS, READY, COPY, PIECE, TAKEN, END, FIGURE = range(10)


def message(kind, *numbers, text=b""):
    return struct.pack(f">BI{len(numbers)}Q", kind, len(text), *numbers) + text


def endpoint(length=1 << 20):
    mac, ip = bytes([2, 0, 0, 0, 0, 9]), bytes(10) + b"\xff\xff" + bytes([127, 77, 0, 9])
    return message(
        ENDPOINTS, text=b"SKEP\0\1" + mac + ip + struct.pack(">3I2Q", 9, 0, 0, 0, length)
    )


def greeting(command=b"copy", mtu=4096):
    return PREAMBLE + message(HELLO, mtu, 0, 9, text=command)


PLAN = greeting() + message(COPY, 0, 0o644)
CONNECTED = PLAN + endpoint() + message(READY)


class MeetingTest(TwoHostsTest):
    def setUp(self):
        super().setUp()
        self.serve()

    def call(self, address):
        host, port = address.split(":")
        return self.enterContext(socket.create_connection((host, int(port)), DEADLINE_SECONDS))

    def test_wrong_flags_are_named(self):
        self.random_file("a", 1)
        copy, device = ["copy", "a", "b"], ["--device", "skerry0"]
        here = "127.0.0.1:0"
        for cause, words in [
            ("--peer requires --device", ["copy", "a", "--peer", here]),
            ("--ip requires --device", [*copy, "--ip", "10.0.0.1/24"]),
            ("--mtu requires --device", ["bench", "--mtu", 1024]),
            ("excludes", ["copy", "a", *device, "--listen", here, "--peer", here]),
            ("excludes", ["copy", "a", *device, "--listen", here, "--op", "read"]),
            ("excludes", ["bench", "rate", *device, "--listen", here]),
            ("name one file", [*copy, *device, "--peer", here]),
            ("DST is required", ["copy", "a", *device]),
            ("--loss cannot be used with --device", [*copy, *device, "--loss", 0.1]),
            ("--pcap cannot be used with --device", ["bench", *device, "--pcap", "wire"]),
            ("has its addresses from its daemon", [*copy, *device, "--ip", "10.0.0.1/24"]),
            ("skerry7", [*copy, "--device", "skerry7"]),
            ("is not a PCI address", ["bench", "--device", "vfio:nowhere"]),
            ("'lossy_gbps' needs a fabric of its own", ["bench", "lossy_gbps", *device]),
            ("'simulator' needs a fabric of its own", ["bench", "simulator", *device]),
            ("cannot write 'no/b'", ["copy", "no/b", *device, "--listen", here]),
            ("--timeout must be", [*copy, *device, "--timeout", 0]),
            *(
                (f"not '{address}'", ["bench", *device, "--listen", address])
                for address in [":1", "127.0.0.1:", "127.0.0.1:65536", "::1", "[::1", "[::1]1"]
            ),
        ]:
            with self.subTest(words):
                self.assert_refused(cause, *words)
        self.assertEqual(self.files(), [".daemon", "a"])

    def test_a_port_in_use_is_refused(self):
        _, address = self.listen("bench")
        self.assert_refused("already in use", "bench", "--device", "skerry0", "--listen", address)

    def test_neither_end_waits_for_ever_for_the_other(self):
        listener, _ = self.listen("bench", "--timeout", 1)
        bound = self.enterContext(socket.socket())
        bound.bind(("127.0.0.1", 0))
        words = ["--peer", f"127.0.0.1:{bound.getsockname()[1]}", "--timeout", 1]
        outcome = self.skerry("bench", "--device", "skerry0", *words, code=1)
        self.assertRegex(outcome.stderr, "cannot reach the peer .*Connection refused")
        self.assertRegex(self.finish(listener, code=1)[1], "no peer came to .* in 1 s")

    def test_a_signal_ends_the_wait(self):
        listener, _ = self.listen("copy", "dst")
        listener.terminate()
        self.finish(listener, code=-signal.SIGTERM)

    def test_a_peer_that_talks_nonsense_is_named(self):
        zeros = message(PIECE, 8, zlib.crc32(bytes(8)))
        for cause, stream in [
            ("the peer closed the connection", b""),
            ("the peer closed the connection", greeting()[:-1]),
            ("not skerry copy or bench: it began with 'GET /??'", b"GET /\r\n"),
            ("speaks version 2 of the protocol", b"SKERRY\0\2"),
            ("a message of kind 200", PREAMBLE + message(200)),
            ("has 4294967295 bytes", PREAMBLE + b"\1\xff\xff\xff\xff"),
            ("the peer failed: ?[2Jno", PREAMBLE + message(FAILURE, text=b"\x1b[2Jno")),
            ("the peer runs 'skerry bench'", greeting(b"bench")),
            ("its MTU is 1500", greeting(mtu=1500)),
            ("kind 7 came out of turn", greeting() + message(TAKEN)),
            ("its operation is unknown", greeting() + message(COPY, 3, 0)),
            ("another number of queue pairs", PLAN + message(ENDPOINTS)),
            ("not an encoded endpoint", PLAN + message(ENDPOINTS, text=bytes(56))),
            ("its memory has another size", PLAN + endpoint(1)),
            ("a piece is larger than its memory", CONNECTED + message(PIECE, 1 << 20, 0)),
            ("kind 6 came out of turn", CONNECTED + 5 * zeros),
            ("kind 8 came out of turn", CONNECTED + message(END, 1)),
            ("not those that were sent", CONNECTED + message(PIECE, 8, 1)),
        ]:
            with self.subTest(cause):
                listener, address = self.listen("copy", "dst")
                peer = self.call(address)
                peer.sendall(stream)
                peer.shutdown(socket.SHUT_WR)
                self.assertIn(cause, self.finish(listener, code=1)[1])
        self.assertEqual(self.files(), [".daemon"])

    def test_a_figure_that_the_listener_lacks_is_named(self):
        listener, address = self.listen("bench")
        peer = self.call(address)
        peer.sendall(greeting(b"bench") + message(FIGURE, text=b"warp_speed"))
        peer.shutdown(socket.SHUT_WR)
        self.assertIn("no figure 'warp_speed'", self.finish(listener, code=1)[1])

    def test_a_peer_that_stalls_or_never_greets_is_given_up(self):
        for start, pulse in [(CONNECTED, b""), (PREAMBLE, message(PULSE))]:
            listener, address = self.listen("copy", "dst", "--timeout", 2)
            peer = self.call(address)
            peer.sendall(start)

            def ended(listener=listener, peer=peer, pulse=pulse):
                with contextlib.suppress(OSError):
                    peer.sendall(pulse)
                return listener.poll() is not None

            self.eventually(ended)
            self.assertIn("the peer has been silent for 2 s", self.finish(listener, code=1)[1])

    def test_a_sender_that_waits_for_its_input_keeps_the_pulse(self):
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(DEADLINE_SECONDS)
        address = f"127.0.0.1:{server.getsockname()[1]}"
        self.start("copy", "-", "--device", "skerry0", "--peer", address, stdin=PIPE)
        peer = self.enterContext(server.accept()[0])
        peer.settimeout(DEADLINE_SECONDS)
        peer.sendall(greeting() + endpoint() + message(READY))
        heard = b""
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not heard.endswith(message(READY) + 4 * message(PULSE)):
            self.assertLess(time.monotonic(), deadline)
            byte = peer.recv(1)
            self.assertTrue(byte, heard)
            heard += byte
        self.assertTrue(heard.startswith(PREAMBLE), heard)


if __name__ == "__main__":
    unittest.main()
