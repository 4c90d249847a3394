"""The sweep example between two processes, on the NICs of one daemon."""

import subprocess
import unittest
from pathlib import Path
from subprocess import PIPE

from tests.hosts.two_hosts import TwoHostsTest

SWEEP = Path("sw/examples/sweep/sweep").absolute()


class SweepTest(TwoHostsTest):
    def sweep(self, *words):
        process = subprocess.Popen([SWEEP, *map(str, words)], bufsize=0, stdout=PIPE, stderr=PIPE)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def pair(self, *plan):
        server = self.sweep("server", "skerry1", "--address", "127.0.0.1:0")
        self.read_until(server.stderr.fileno(), b"listening on port ")
        port = self.read_until(server.stderr.fileno(), b"\n").strip()
        return server, self.sweep("client", "skerry0", "--address", f"127.0.0.1:{port}", *plan)

    def assert_sweeps(self, sizes, *plan):
        server, client = self.pair(*plan)
        title, heading, *rows = self.finish(client)[0].splitlines()
        self.finish(server)
        self.assertIn("simulated", title)
        self.assertRegex(heading, "bytes +WRITE Gb/s +WRITE us +READ Gb/s +READ us +data")
        self.assertEqual([int(row.split()[0]) for row in rows], sizes)
        for row in rows:
            _, write_gbps, write_us, read_gbps, read_us, verdict = row.split()
            self.assertEqual(verdict, "equal")
            # Neither the link nor PCIe can do better.
            self.assertLess(max(float(write_gbps), float(read_gbps)), 100)
            self.assertGreater(min(float(write_us), float(read_us)), 1)

    def test_it_sweeps_the_default_sizes(self):
        self.serve()
        self.assert_sweeps([128 << step for step in range(9)], "--repeats", 3)

    def test_it_sweeps_odd_sizes_on_a_lossy_link(self):
        self.serve("--loss", 0.03)
        self.assert_sweeps([2501, 5002], "--min", 2501, "--max", 9000, "--repeats", 10)

    def test_an_end_that_is_killed_fails_the_other(self):
        self.serve()
        for victim in range(2):
            ends = self.pair("--repeats", 1_000_000)
            self.read_until(ends[1].stdout.fileno(), b"data\n")
            ends[victim].kill()
            self.assertIn("sweep: connection 0: ", self.finish(ends[1 - victim], code=1)[1])

    def test_a_daemon_that_is_killed_fails_both_ends(self):
        daemon = self.serve()
        server, client = self.pair("--repeats", 1_000_000)
        self.read_until(client.stdout.fileno(), b"data\n")
        daemon.kill()
        for end in (server, client):
            self.assertRegex(self.finish(end, code=1)[1], "stopped answering|daemon|device")

    def test_bad_arguments_are_named(self):
        self.serve()
        for cause, words in [
            ("usage", []),
            ("usage", ["client"]),
            ("'--max 1k'", ["client", "skerry0", "--max", "1k"]),
            ("'--repeats 1'", ["server", "skerry0", "--repeats", 1]),
            ("--min and --max", ["client", "skerry0", "--max", 127]),
            ("--repeats must be", ["client", "skerry0", "--repeats", 0]),
            ("not '127.0.0.1:'", ["server", "skerry0", "--address", "127.0.0.1:"]),
        ]:
            with self.subTest(words):
                self.assertIn(cause, self.finish(self.sweep(*words), code=2)[1])


if __name__ == "__main__":
    unittest.main()
