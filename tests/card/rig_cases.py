"""The rig itself: a failure in the guest must reach the test."""

import signal

from tests.card.rig import GuestTest


class Cases(GuestTest):
    def test_jobs_run_side_by_side_and_report_their_output_user_and_end(self) -> None:
        sleeper = self.start_in_guest("echo asleep; sleep 1000")
        sleeper.await_output("asleep")

        script = 'id -u; echo "$0" >&2; exit 3'
        outcome = self.guest.run("sh", "-c", script, "it's late", user=True, code=3)
        self.assertEqual((outcome.stdout, outcome.stderr), ("1000\n", "it's late\n"))
        with self.assertRaisesRegex(AssertionError, "ended with 1, not 0"):
            self.guest.run("false")

        self.assertIsNone(sleeper.poll())
        sleeper.signal(signal.SIGTERM)
        sleeper.wait(code=128 + signal.SIGTERM)
