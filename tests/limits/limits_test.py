"""The limits of the command line that docs/limits.md gives, and that memory does not grow."""

import os
import unittest

from sw.cli.testing.command import MIB, CommandTest, long_run
from tests.daemon.jobs import RUN_FAILED
from tests.limits import scale


class RefusalTest(CommandTest):
    def assert_flows_refused(self, cause, rows):
        (self.folder / "flows.csv").write_text(rows)
        self.assert_refused(cause, "bench", "traffic", "--flows", "flows.csv")

    def test_too_many_nics_and_ports(self):
        ports = [word for port in range(65) for word in ("--port", f"port{port}")]
        for cause, words in [("from 1 to 64", ["--nics", 65]), ("64 times in all", ports)]:
            self.assertIn(cause, self.skerry("run", *words, "--", "true", code=RUN_FAILED).stderr)
        self.assertEqual(self.files(), [])

    def test_too_many_switches_and_trunks(self):
        for cause, text in [
            ("must be at most 64", f"switches = {[f's{number}' for number in range(65)]}"),
            (
                "must be at most 256",
                "switches = ['a', 'b']\n" + "[[trunk]]\nfrom = 'a'\nto = 'b'\n" * 257,
            ),
        ]:
            (self.folder / "fabric.toml").write_text(f"version = 1\n{text}")
            self.assert_refused(cause, "demo", "--fabric", "fabric.toml")

    def test_too_large_an_elf_file(self):
        path = self.random_file("large.elf", 0)
        for cause, size in [("over 4 MiB", 4 * MIB + 1), ("over 64 MiB", 1 << 40)]:
            os.truncate(path, size)
            self.assert_refused(cause, "demo", "--cc", path)

    def test_too_large_a_list_of_flows(self):
        self.assert_refused("larger than 16.0 MiB", "bench", "traffic", "--flows", "/dev/zero")
        self.assert_flows_refused("line 65537: there may be at most 65536", "0,1,1\n" * 2_000_000)
        self.assert_flows_refused("line 2: a row may have at most 16384", "0,1,1\n" + "," * MIB)
        self.assert_flows_refused("line 1: start '3601 s' is after an hour", "0,1,1,3601 s\n")

    def test_more_flows_than_a_nic_has_queue_pairs(self):
        cause = "skerry1 can be an end of at most 1023 flows"
        self.assert_flows_refused(f"line 1024: {cause}", "0,1,1\n1,2,1\n" * 600)
        self.assert_refused("skerry8 can be an end", "bench", "incast", "--flows-per-sender", 128)

    def test_too_large_an_incast(self):
        for cause, words in [
            ("from 1 to 63", ["--senders", 64]),
            ("from 1 to 128", ["--flows-per-sender", 129]),
            ("from 1us to 10s", ["--duration", "10001ms"]),
        ]:
            self.assert_refused(cause, "bench", "incast", *words)


class ScaleTest(unittest.TestCase):
    def assert_memory_does_not_grow(self, wanted):
        usual, tenfold = scale.costs(1, wanted), scale.costs(10, wanted)
        self.assertTrue(usual)
        self.assertEqual([name for name in usual if scale.grows(usual[name], tenfold[name])], [])

    def test_a_flow_that_has_ended_keeps_no_buffer(self):
        self.assert_memory_does_not_grow("flows of")

    @long_run
    def test_no_command_needs_more_memory_at_ten_times_the_size(self):
        self.assert_memory_does_not_grow("")


if __name__ == "__main__":
    unittest.main()
