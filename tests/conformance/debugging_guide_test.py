"""Runs the commands of docs/debugging.md as they are written, and checks what it says of them.

Under Bazel their files stay among the test's outputs, for making the guide's pictures again.
"""

import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, SKERRY, CommandTest

GUIDE = Path("docs/debugging.md").read_text()
LOOPBACK_ONLY = Path("tests/conformance/libloopback_only.so").absolute()
PINGPONG = shutil.which("ibv_rc_pingpong")

# The server gets a free port on loopback, a sleep lasts until what it waits for has happened, and
# GTKWave's converter reads what its window would.
STAND_INS = {
    "ibv_rc_pingpong": f"""
        case "$*" in *localhost) exec {PINGPONG} -p "$(cat port)" "$@";; esac
        PORT_DESCRIPTOR=3 LD_PRELOAD="$LD_PRELOAD:{LOOPBACK_ONLY}" exec {PINGPONG} "$@" 3>port""",
    "sleep": f"""
        for _ in $(seq {DEADLINE_SECONDS * 10}); do
          if [ "$1" = 1 ]; then [ -s port ]; else grep -q "to post a receive" log; fi && exit
          /bin/sleep 0.1
        done""",
    "gtkwave": r"""fst2vcd -e "$(sed -n 's/^\[dumpfile\] "\(.*\)"/\1/p' "$1")" >wave.vcd""",
    "skerry": f'exec {SKERRY} "$@"',
}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


def without_numbers(text):
    return re.sub(r" +", " ", re.sub(r"\b\d{2,}|(?<=\) )\d", "N", text))


class DebuggingGuideTest(CommandTest):
    def test_its_commands_lead_from_the_hang_to_the_signal(self):
        for name, script in STAND_INS.items():
            (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / name).chmod(0o755)
        work = Path(os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", self.folder))
        with (work / "log").open("w") as log:
            code = subprocess.call(
                ["sh", "-ec", "".join(blocks("sh"))],
                cwd=work,
                env=os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"},
                stdout=log,
                stderr=log,
                timeout=DEADLINE_SECONDS,
            )
        output = (work / "log").read_text()
        self.assertEqual(code, 0, output)

        for line in "".join(blocks("text")).splitlines():
            # How often it was refused depends on the machine's load.
            self.assertIn(without_numbers(line.split(", refused")[0]), without_numbers(output))
        page = (work / "hang.html").read_text()
        for words in ("SEND of 4,096 bytes", "NAK: receiver not ready", "µs of silence"):
            self.assertIn(words, page)
        events = json.loads((work / "hang.json").read_text())
        self.assertIn("retry: receiver not ready", {event["name"] for event in events})
        wave = (work / "wave.vcd").read_text()
        for name in ("action_q", "is_posted", "u_queues", "posted", "consumed", "NotReady"):
            self.assertIn(f" {name} ", wave)
        self.assertIn("action_q", (work / "nak.gtkw").read_text())


if __name__ == "__main__":
    unittest.main()
