"""Bash completes what the help lists, and each kind of value."""

import re
import shlex
import subprocess
import unittest

from sw.cli.testing.command import DEADLINE_SECONDS, SKERRY, CommandTest

# Outside readline, compopt has nothing to act on.
PRESS_TAB = """
source sw/cli/completion/skerry.sh
compopt() { [[ $2 != default ]] || echo FILES; }
COMP_WORDS=("$@")
COMP_CWORD=$(($# - 1))
[[ $(complete -p skerry) =~ -F\\ ([a-z_]+) ]] && "${BASH_REMATCH[1]}" "$1" "${*: -1}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


class CompletionTest(CommandTest):
    def complete(self, line):
        """The line's words as bash cuts them. After a last space, a new one begins."""
        words = shlex.split(line) + [""] * line.endswith(" ")
        command = ["bash", "-c", PRESS_TAB, "bash", SKERRY, *words]
        return subprocess.check_output(command, text=True, timeout=DEADLINE_SECONDS).split()

    def test_it_offers_every_command_and_option_of_the_help(self):
        listing = self.skerry("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
        commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
        self.assertIn("copy", commands)
        self.assertEqual(self.complete(" "), commands)
        for command in ["", *commands]:
            text = self.skerry(*command.split(), "--help").stdout
            options = re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE)
            self.assertCountEqual(self.complete(f"{command} --"), options)

    def test_each_place_gets_its_kind_of_word(self):
        for line, expected in [
            ("cop", ["copy"]),
            ("copy --o", ["--op"]),
            ("copy ", ["FILES"]),
            ("copy --json a ", ["FILES"]),
            ("copy --op ", ["write", "read", "send"]),
            ("copy --op =", ["write", "read", "send"]),
            ("copy --op = r", ["read"]),
            ("copy --op=r", ["read"]),
            ("copy --op read ", ["FILES"]),
            ("copy --seed ", []),
            ("bench rate la", ["latency"]),
            ("demo p", ["pingpong"]),
            ("demo --pcap ", ["FILES"]),
            ("serve --socket ", ["FILES"]),
            ("run --nics 3 --att", ["--attach"]),
            ("run -- ls --att", ["FILES"]),
            ("run ls ", ["FILES"]),
        ]:
            with self.subTest(line):
                self.assertEqual(self.complete(line), expected)

    def test_run_takes_a_program(self):
        for line in ["run -- sha256su", "run --nics 3 sha256su"]:
            self.assertEqual(set(self.complete(line)), {"sha256sum"})


if __name__ == "__main__":
    unittest.main()
