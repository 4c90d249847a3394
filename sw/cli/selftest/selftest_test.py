"""`skerry selftest` without a card. tests/card has the cases with one."""

import unittest

from sw.cli.testing.command import SKERRY, CommandTest


class SelftestTest(CommandTest):
    def on_daemon(self, *words):
        return ("run", "--", SKERRY, "selftest", "--timeout", 200, "--device", *words)

    def test_a_daemons_device_passes_and_reaches_its_peer(self):
        report = self.skerry_json(*self.on_daemon("skerry0", "--peer", "127.77.0.2"))
        self.assertTrue(report["passed"])
        self.assertEqual(
            [(step["step"], step["result"]) for step in report["steps"]],
            [("registers", "ok"), ("dma", "ok"), ("loopback", "ok"), ("link", "ok")],
        )
        self.assertIn("through 02:53:4b:00:00:02", report["steps"][-1]["what"])

    def test_a_peer_that_is_not_there_fails_the_link(self):
        text = self.skerry(*self.on_daemon("skerry0", "--peer", "127.77.0.9"), code=1).stdout
        self.assertRegex(text, r"loopback +ok .*\nlink +failed .*127.77.0.9.*\nLikely cause: no fr")

    def test_a_device_that_is_not_there_fails_the_first_step_and_no_other_runs(self):
        for name in ["skerry7", "vfio:fffe:ff:1f.7"]:
            report = self.skerry_json(*self.on_daemon(name), code=1)
            self.assertFalse(report["passed"])
            (step,) = report["steps"]
            self.assertIn("the name is wrong", step["cause"])

    def test_devices_lists_the_daemons_too(self):
        served = self.skerry_json("run", "--", SKERRY, "devices")["served"]
        self.assertEqual([each["ip"] for each in served], ["127.77.0.1", "127.77.0.2"])

    def test_wrong_arguments_are_named(self):
        self.assert_refused("--device is required", "selftest")
        self.assert_refused("not a PCI address", "selftest", "--device", "vfio:3")
        self.assert_refused("--timeout must be", "selftest", "--device", "x", "--timeout", "0")
        self.assert_refused("--peer must be", "selftest", "--device", "x", "--peer", "bob")
        self.assert_refused("another host", *self.on_daemon("skerry0", "--peer", "127.77.0.1"))


if __name__ == "__main__":
    unittest.main()
