"""`skerry status` through a daemon, and what `skerry run` says of a stall."""

import os
import subprocess
import time
import unittest
from pathlib import Path
from subprocess import PIPE

from sw.cli.testing.command import DEADLINE_SECONDS, SKERRY
from tests.daemon.jobs import RUN_FAILED, JobTest

LATE_RECEIVER = Path("tests/status/late_receiver").absolute()
STALL = r"skerry0: QP \d+ waits for skerry1's QP \d+ to post a receive for PSN {}, refused"
DELAY = 0.2


class StatusTest(JobTest):
    def setUp(self):
        super().setUp()
        self.socket = self.folder / "socket"

    def serve(self):
        daemon = self.start("serve", "--socket", self.socket)
        self.read_until(daemon.stdout.fileno(), b"\nready at ")

    def order(self, program, line):
        program.stdin.write(f"{line}\n".encode())
        self.assertEqual(self.read_line(program), line)

    def status(self, *words):
        return self.skerry("status", "--socket", self.socket, *words).stdout

    def test_it_explains_a_stall_of_another_process_and_leaves_it_able_to_go_on(self):
        self.serve()
        self.assertRegex(self.status(), r"\ANothing waits.\n\nskerry0 .*: 0 QPs, 0 busy\n")
        environment = os.environ | {"SKERRY_SOCKET": str(self.socket)}
        program = self.enterContext(
            subprocess.Popen([LATE_RECEIVER], stdin=PIPE, stdout=PIPE, bufsize=0, env=environment)
        )
        qpn = int(self.read_line(program))
        self.order(program, "send")
        self.eventually(lambda: "to post a receive" in self.status())

        text = self.status("--device", "skerry0")
        self.assertRegex(text, r"\A" + STALL.format(4100))
        self.assertRegex(text, rf"\n  {qpn} \({qpn:#08x}\) +{program.pid} +reliable +ready to send")
        self.assertRegex(text, r" rx_rnr_naks=\d")
        self.assertNotIn("skerry1:", text)

        sender, receiver = self.skerry_json("status", env=environment)["devices"]
        [qp] = [qp for qp in sender["qps"] if qp["pid"] is not None]
        wanted = {"qpn": qpn, "pid": program.pid, "state": "ready_to_send", "busy": True}
        wanted |= {"oldest_psn": 4100, "next_psn": 4101, "peer_ip": "127.77.0.2"}
        self.assertEqual({key: qp[key] for key in wanted}, wanted)
        self.assertEqual(qp["finding"]["causes"], ["no_receive"])
        self.assertGreater(receiver["counters"]["rx_no_receive"], 0)

        self.order(program, "receive")
        self.assertRegex(self.status(), r"\ANothing waits.\n")
        self.assert_refused(
            "no device 'x', only skerry0, skerry1", "status", "--device", "x", env=environment
        )

    def test_without_a_daemon_it_says_how_to_start_one(self):
        error = self.skerry_json("status", "--socket", self.socket, code=1)["error"]
        self.assertIn("'skerry serve' starts one", error)

    def test_it_finds_the_fabric_of_the_run_that_it_is_in(self):
        self.assertIn("\nskerry2 (", self.skerry("run", "--nics", 3, SKERRY, "status").stdout)

    def start_run(self, *words):
        run = self.start("run", *words, LATE_RECEIVER, stdin=PIPE)
        self.read_line(run)
        return run

    def read_stall(self, run):
        return self.read_until(run.stderr.fileno(), b"has no receive posted\n")

    def finish(self, run):
        stderr = run.communicate(timeout=DEADLINE_SECONDS)[1].decode()
        self.assertEqual(run.returncode, 0)
        self.assertNotIn("nothing has moved", stderr)

    def test_run_tells_of_each_stall_once_and_not_of_receives_that_wait(self):
        run = self.start_run("--stall-after", DELAY)
        self.order(run, "receive")
        time.sleep(3 * DELAY)
        self.order(run, "send")
        for psn in [4101, 4102]:
            self.order(run, "send")
            heading = rf"\Askerry: nothing has moved for {DELAY} s:\n  "
            self.assertRegex(self.read_stall(run), heading + STALL.format(psn))
            time.sleep(3 * DELAY)
            self.order(run, "receive")
        self.finish(run)

    def test_run_tells_of_a_stall_on_the_daemon_that_it_is_attached_to_unless_told_not_to(self):
        self.serve()
        attach = ["--attach", "--socket", self.socket]
        run = self.start_run(*attach, "--stall-after", DELAY)
        self.order(run, "send")
        self.assertRegex(self.read_stall(run), STALL.format(4100))
        self.finish(run)

        run = self.start_run(*attach, "--stall-after", 0)
        self.order(run, "send")
        time.sleep(3 * DELAY)
        self.finish(run)

    def test_a_wrong_delay_is_refused(self):
        for delay in ["-1", "nan", "inf", "5s", "1e-9"]:
            stderr = self.skerry("run", "--stall-after", delay, "true", code=RUN_FAILED).stderr
            self.assertIn("--stall-after must be", stderr)


if __name__ == "__main__":
    unittest.main()
