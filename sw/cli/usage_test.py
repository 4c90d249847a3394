"""What all commands share: help, wrong arguments, and where files go."""

import json
import os
import unittest
from pathlib import Path

from sw.cli.testing.command import CommandTest

COMMANDS = ["demo", "copy", "check", "bench", "run", "serve"]


class UsageTest(CommandTest):
    def test_help_lists_the_commands_and_their_options(self):
        overview = self.skerry("--help").stdout
        for command in COMMANDS:
            self.assertIn(f"\n  {command} ", overview)
            text = self.skerry(command, "--help").stdout
            for option in ["--seed N", "--loss FRACTION", "--pcap FILE", "--wave FILE.fst"]:
                self.assertIn(option, text)
            for option in ["--fabric FILE.toml", "--stats FILE.json", "--cc NAME|FILE.elf"]:
                self.assertIn(option, text)

    def test_version_is_one_line(self):
        self.assertRegex(self.skerry("--version").stdout, r"\Askerry \d+\.\d+\.\d+\n\Z")

    def test_a_wrong_argument_is_named(self):
        self.random_file("a", 10)
        for cause, words in [
            ("a command is missing", []),
            ("'cpy' is not a command", ["cpy", "a", "b"]),
            ("--fast", ["demo", "--fast"]),
            ("extra", ["copy", "a", "b", "extra"]),
            ("DST", ["copy", "a"]),
            ("CAPTURE", ["check"]),
            ("SRC must be a file name", ["copy", "", "b"]),
            ("--op must be write, read or send, not 'move'", ["copy", "a", "b", "--op", "move"]),
            ("--mtu must be 256, 512, 1024, 2048 or 4096", ["copy", "a", "b", "--mtu", "1500"]),
            ("--seed", ["demo", "--seed"]),
            ("--pcap must be a file name, not '--wave'", ["demo", "--pcap", "--wave", "w.fst"]),
            ("--wave", ["demo", "--wave-cycles", "5"]),
            ("no suite or figure 'speed'", ["bench", "speed"]),
            *((f"not '{x}'", ["demo", "--loss", x]) for x in ["1.5", "-0.1", "5%", "0,05", "nan"]),
            *((f"not '{x}'", ["demo", "--seed", x]) for x in ["-1", "1.5", "x", str(2**64)]),
        ]:
            with self.subTest(words):
                self.assert_refused(cause, *words)
        self.assertEqual(self.files(), ["a"])

    def test_an_error_is_one_object_too_under_json(self):
        outcome = self.skerry("check", "missing.pcap", "--json", code=2)
        self.assertEqual(list(json.loads(outcome.stdout)), ["error"])
        self.assertIn("'missing.pcap': No such file", outcome.stderr)

    def test_a_recording_that_cannot_be_created_is_refused(self):
        self.assert_refused("nowhere/x.pcap", "demo", "--pcap", "nowhere/x.pcap")
        self.assert_refused("nowhere/x.fst", "demo", "--wave", "nowhere/x.fst")
        self.assert_refused("No space left", "demo", "--pcap", "/dev/full")
        self.assert_refused("same file", "demo", "--pcap", "x", "--wave", "./x")
        self.assert_refused("standard output", "demo", "--pcap", "/dev/stdout")

    def test_output_that_cannot_be_written_fails_the_command(self):
        with Path("/dev/full").open("w") as full:
            self.assertIn("standard output", self.skerry("--help", code=1, stdout=full).stderr)

    def test_paths_are_the_users_under_bazel_run(self):
        runfiles = self.folder / "skerry.runfiles" / "workspace"
        runfiles.mkdir(parents=True)
        self.random_file("a", 10)
        environment = os.environ | {"BUILD_WORKING_DIRECTORY": str(self.folder)}
        self.skerry("copy", "a", "b", "--pcap", "c", cwd=runfiles, env=environment)
        self.assertEqual(self.files(), ["a", "b", "c", "skerry.runfiles"])

    def test_a_script_under_bazel_run_keeps_its_own_directory(self):
        self.random_file("a", 10)
        self.skerry("copy", "a", "b", env=os.environ | {"BUILD_WORKING_DIRECTORY": "/"})
        self.assertEqual(self.files(), ["a", "b"])


if __name__ == "__main__":
    unittest.main()
