"""A short slice of the soak, and how the command shards, resumes and fails."""

import json
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

SOAK = Path("tests/soak/soak").absolute()
DEADLINE_SECONDS = 280
SIZE = ("--round-requests", "3000")
SLICE = ("--requests", "12000", *SIZE)


def soak(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([SOAK, *words], capture_output=True, text=True, timeout=DEADLINE_SECONDS)


class SoakTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.journal = cls.folder / "journal"
        cls.slice = soak(*SLICE, "--jobs", "2", "--journal", cls.journal, "--json")

    def report(self, outcome: subprocess.CompletedProcess[str], code: int = 0) -> dict[str, Any]:
        self.assertEqual(outcome.returncode, code, outcome.stderr + outcome.stdout)
        return json.loads(outcome.stdout)

    def test_the_slice_passes_and_exercises_every_kind(self) -> None:
        report = self.report(self.slice)
        self.assertEqual((report["rounds_passed"], report["unexercised"]), (4, []))
        counts = report["counts"]
        self.assertGreaterEqual(counts["requests"], 12000)
        by_operation = [
            count
            for name, count in counts.items()
            if name.startswith(("reliable.", "unreliable.", "datagram.", "raw."))
            and name != "reliable.through_windows"
        ]
        self.assertEqual(sum(by_operation), counts["requests"])

    def test_a_resumed_run_repeats_only_the_missing_seed_and_counts_the_same(self) -> None:
        partial = self.folder / "partial"
        lines = self.journal.read_text().splitlines(keepends=True)
        partial.write_text("".join(line for line in lines if not line.startswith("seed 3 ")))

        resumed = soak(*SLICE, "--journal", partial, "--json")

        self.assertEqual(self.report(resumed)["counts"], self.report(self.slice)["counts"])
        self.assertRegex(resumed.stderr, r"\ASeed 3 passed: 4 of 4 rounds, \d+ requests.\n\Z")

    def test_shards_share_the_seeds_out_and_fail_for_what_they_never_did(self) -> None:
        shards = [
            self.report(soak(*SLICE, "--journal", self.journal, "--json", "--shard", shard), 1)
            for shard in ("1/3", "2/3", "3/3")
        ]

        self.assertEqual([shard["rounds_passed"] for shard in shards], [2, 1, 1])
        self.assertEqual(
            sum(shard["counts"]["bytes"] for shard in shards),
            self.report(self.slice)["counts"]["bytes"],
        )
        self.assertIn("rounds.hostile_host", shards[0]["unexercised"])
        self.assertIn("faults.duplicated", shards[2]["unexercised"])

    def test_a_round_that_does_not_end_fails_with_the_command_that_repeats_it(self) -> None:
        outcome = soak("--only", "77", "--round-requests", "200000", "--deadline", "1", "--json")

        command = "tools/bazel run //tests/soak -- --only 77 --round-requests 200000"
        self.assertEqual(
            self.report(outcome, 1)["failures"],
            [{"seed": 77, "error": "it had not ended after 1 s", "command": command}],
        )
        self.assertIn(command, outcome.stderr)

    def test_a_stopped_run_reports_what_it_did_and_does_not_pass(self) -> None:
        words = [SOAK, "--requests", "1000000", "--round-requests", "1000", "--json"]
        pipe = subprocess.PIPE
        with subprocess.Popen(words, stdout=pipe, stderr=pipe, text=True) as run:
            first = run.stderr.readline()
            run.send_signal(signal.SIGINT)
            output, _ = run.communicate(timeout=DEADLINE_SECONDS)

        self.assertIn("Seed 1 passed", first)
        report = json.loads(output)
        self.assertEqual((run.returncode, report["ok"], report["failures"]), (1, False, []))
        self.assertGreaterEqual(report["counts"]["requests"], 1000)

    def test_bad_usage_is_refused_by_name(self) -> None:
        torn = self.folder / "torn"
        torn.write_text(self.journal.read_text()[:-20])
        for words, complaint in [
            (["--requests", "0"], "--requests: '0' is not a number from 1"),
            (["--seed", "-1"], "--seed"),
            (["--jobs", "two"], "--jobs: 'two'"),
            (["--shard", "0/4"], "--shard: '0' is not a number from 1 to 4"),
            (["--shard", "4"], "is not I/N"),
            ([*SLICE, "--shard", "1/5"], "only 4 rounds for 5 shards"),
            (["--only", "3", "--seed", "4"], "excludes"),
            (["--pcap", "frames.pcapng"], "--pcap requires --only"),
            (["--only", "3", "--record", self.folder], "--record: cannot write"),
            (["--journal", self.folder], "--journal: cannot write"),
            (["--journal", self.journal], "needs --round-requests 3000"),
            ([*SLICE, "--journal", torn], "line 4 of"),
            (["--faster"], "--faster"),
        ]:
            with self.subTest(words):
                outcome = soak(*words)
                self.assertEqual((outcome.returncode, outcome.stdout), (2, ""))
                self.assertIn(complaint, outcome.stderr)

    def test_help_names_the_flags(self) -> None:
        outcome = soak("--help")
        self.assertEqual(outcome.returncode, 0)
        self.assertIn("--shard I/N", outcome.stdout)


if __name__ == "__main__":
    unittest.main()
