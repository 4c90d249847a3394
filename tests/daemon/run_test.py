"""`skerry run` with a fabric of its own."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
import unittest

from sw.cli.testing.command import DEADLINE_SECONDS
from tests.daemon.jobs import (
    AS_NOBODY,
    RING_OF_WRITES,
    RUN_FAILED,
    JobTest,
    children_of,
    is_running,
    needs_two_users,
)

# Counts interrupts up to a SIGUSR1. That follows them, as a lower signal is delivered first.
COUNTER = """
import os, signal, sys
wanted = {signal.SIGINT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("got", input(), flush=True)
count = 0
while signal.sigwait(wanted) == signal.SIGINT:
    count += 1
    print("interrupted", flush=True)
sys.exit(count)
"""

# Leaves a process that has left its session, ignores SIGTERM and has a child. Prints both pids.
STRAGGLERS = """
setsid sh -c 'trap "" TERM; sleep 1000 & echo $$ $! > pids.new; mv pids.new pids; wait' &
until [ -e pids ]; do sleep 0.01; done; cat pids
"""


class RunTest(JobTest):
    def test_a_driver_program_crosses_the_rtl_and_the_summary_says_how_fast(self):
        outcome = self.skerry("run", "--stats", "stats.json", "--", RING_OF_WRITES)
        self.assertEqual(outcome.stdout, "127.77.0.2 heard skerry0\n127.77.0.1 heard skerry1\n")
        nics = json.loads((self.folder / "stats.json").read_text())["nics"]
        for name in ["skerry0", "skerry1"]:
            self.assertEqual(nics[name]["counters"]["rx_acks"], 1)
            self.assertEqual(nics[name]["counters"]["cm_malformed"], 0)
            frames = nics[name]["counters"]["tx_frames"]
            self.assertRegex(outcome.stderr, rf"{name}: busy for .*, sent {frames} frames .*Gb/s")
        self.assertNotIn("looped", outcome.stderr)
        self.assertIn("of simulated time", outcome.stderr)
        self.assertIn("the simulator's speed", outcome.stderr)

    def test_more_than_two_nics_talk_through_the_switch(self):
        outcome = self.skerry("run", "--nics", 3, "--first-ip", "127.9.0.7", "--", RING_OF_WRITES)
        self.assertEqual(
            outcome.stdout.splitlines(),
            ["127.9.0.8 heard skerry0", "127.9.0.9 heard skerry1", "127.9.0.7 heard skerry2"],
        )

    def test_one_nic_talks_to_itself(self):
        outcome = self.skerry("run", "--nics=1", RING_OF_WRITES)
        self.assertEqual(outcome.stdout, "127.77.0.1 heard skerry0\n")
        self.assertRegex(outcome.stderr, r"0 frames, looped 2 frames to itself \([0-9.]+ Mpps\)\n")

    def test_the_exit_code_is_the_commands(self):
        (self.folder / "text").write_text("not a program")
        self.skerry("run", "--", "sh", "-c", "exit 42", code=42)
        self.skerry("run", "--", "sh", "-c", "kill -KILL $$", code=128 + signal.SIGKILL)
        self.assertIn("'./text': Permission", self.skerry("run", "--", "./text", code=126).stderr)
        self.assertIn("'./none': No such", self.skerry("run", "--", "./none", code=127).stderr)

    def test_its_own_failure_is_125_and_the_command_never_starts(self):
        (self.folder / "bad.toml").write_text("nics = true\n")
        for cause, words in [
            ("--nics must be", ["--nics", "0"]),
            ("--first-ip must be a unicast", ["--first-ip", "0.0.0.0"]),
            ("--first-ip leaves no room", ["--first-ip", "127.0.0.254"]),
            ("--fast", ["--fast"]),
            ("bad.toml", ["--fabric", "bad.toml"]),
            ("nowhere/x", ["--stats", "nowhere/x"]),
            ("nowhere/x", ["--pcap", "nowhere/x"]),
            ("--attach", ["--socket", "s"]),
            ("--nics cannot be used with --attach", ["--attach", "--nics", "3"]),
            ("--pcap cannot be used with --attach", ["--attach", "--pcap", "p"]),
            ("no daemon is listening", ["--attach", "--socket", "s"]),
        ]:
            with self.subTest(words):
                outcome = self.skerry("run", *words, "--", "touch", "--json", code=RUN_FAILED)
                self.assertIn(cause, outcome.stderr)
                self.assertNotIn("touch", outcome.stderr)
                self.assertEqual(outcome.stdout, "")
        self.assertIn("COMMAND is missing", self.skerry("run", "--", code=RUN_FAILED).stderr)
        self.assertEqual(self.files(), ["bad.toml"])

    def test_the_command_gets_its_words_and_input_untouched(self):
        words = ["--help", "", "--", "--nics", "a b", "[x,y]", "run"]
        script = 'printf "%s\\n" "$@"; cat'
        outcome = self.skerry("run", "--seed", 2, "sh", "-c", script, "sh", *words, input="in\n")
        self.assertEqual(outcome.stdout.splitlines(), [*words, "in"])

    def test_the_command_inherits_nothing_but_two_variables(self):
        script = "grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -n; nice"
        command = ["sh", "-c", script]

        def ignore_some():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})

        plain = subprocess.check_output(command, text=True, preexec_fn=ignore_some)
        outcome = self.skerry("run", "--pcap", "p", "--", *command, preexec_fn=ignore_some)
        self.assertEqual(outcome.stdout, plain)
        outcome = self.skerry("run", "--", "/usr/bin/env", env={"LD_PRELOAD": "libm.so.6"})
        self.assertRegex(outcome.stdout, r"LD_PRELOAD=libm.so.6:/.*/libskerry_verbs.so\n")

    def test_a_signal_is_passed_on_and_the_recordings_are_completed(self):
        for number in [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1]:
            run = self.start(
                *("run", "--stats", "stats.json", "--", "sh", "-c", "echo; exec sleep 1000"),
                preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
            )
            self.read_line(run)
            run.send_signal(number)
            self.assertEqual(run.wait(DEADLINE_SECONDS), -number)
            self.assertIn("nics", json.loads((self.folder / "stats.json").read_text()))

    def test_ctrl_c_arrives_once_and_the_terminal_works(self):
        outside, inside = os.openpty()
        self.addCleanup(os.close, outside)
        run = self.start(
            *("run", "--", sys.executable, "-c", COUNTER),
            stdin=inside,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(inside)
        os.write(outside, b"typed\n")
        self.assertEqual(self.read_line(run), "got typed")
        self.assert_interrupted_once(run, lambda: os.write(outside, b"\x03"), held_up=True)

    def test_a_signal_to_the_whole_group_arrives_once(self):
        run = self.start("run", "--", sys.executable, "-c", COUNTER, stdin=subprocess.PIPE)
        run.stdin.write(b"piped\n")
        self.assertEqual(self.read_line(run), "got piped")
        self.assert_interrupted_once(run, lambda: os.killpg(run.pid, signal.SIGINT), held_up=False)

    def assert_interrupted_once(self, run, interrupt, held_up):
        # Two signals that come close together count as one, so `run` gets its own late.
        if held_up:
            run.send_signal(signal.SIGSTOP)
        interrupt()
        self.assertEqual(self.read_line(run), "interrupted")
        run.send_signal(signal.SIGCONT)
        run.send_signal(signal.SIGUSR1)
        self.assertEqual(run.wait(DEADLINE_SECONDS), 1)

    def test_what_the_command_leaves_running_ends_with_it(self):
        pids = self.skerry("run", "--", "sh", "-c", STRAGGLERS).stdout.split()
        self.assertEqual([is_running(int(pid)) for pid in pids], [False, False])

    def test_nothing_outlives_a_sigkill(self):
        for victim, kill in [
            ("run", lambda run: run.kill()),
            ("group", lambda run: os.killpg(run.pid, signal.SIGKILL)),
            ("keeper", lambda run: os.kill(children_of(run.pid)[0], signal.SIGKILL)),
        ]:
            with self.subTest(victim):
                script = STRAGGLERS + "rm pids; echo $$ $PPID; exec sleep 1000"
                environment = os.environ | {"TMPDIR": str(self.folder)}
                run = self.start("run", "--", "sh", "-c", script, env=environment)
                pids = [int(pid) for _ in range(2) for pid in self.read_line(run).split()]
                kill(run)
                code = RUN_FAILED if victim == "keeper" else -signal.SIGKILL
                self.assertEqual(run.wait(DEADLINE_SECONDS), code)
                self.eventually(lambda pids=pids: not any(map(is_running, pids)))
                self.assertEqual(self.files(), [])

    def test_it_runs_from_an_awkward_prefix_with_a_long_tmpdir(self):
        programs = self.install("a b:c")
        environment = os.environ | {"TMPDIR": "/" + "x" * 200}
        script = "grep -c libskerry_verbs /proc/self/maps"
        outcome = self.skerry(
            *("run", "--", "sh", "-c", script), executable=programs / "skerry", env=environment
        )
        self.assertNotIn("cannot be preloaded", outcome.stderr)
        (programs.parent / "lib/libskerry_verbs.so").unlink()
        outcome = self.skerry("run", "true", executable=programs / "skerry", code=RUN_FAILED)
        self.assertIn("cannot find the verbs library", outcome.stderr)

    @needs_two_users
    def test_it_needs_no_privilege(self):
        programs = self.install("prefix")
        outcome = self.skerry(
            *("run", "--", programs / "ring_of_writes"), executable=programs / "skerry", **AS_NOBODY
        )
        self.assertIn("heard skerry1", outcome.stdout)


if __name__ == "__main__":
    unittest.main()
