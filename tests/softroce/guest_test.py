"""The command that boots a guest, with QEMU straight on the fabric's port."""

import json
import os
import unittest

from sw.cli.testing.command import CommandTest, long_run
from tests.softroce.rig import GUEST

GUEST_FAILED = 125
TIMED_OUT = 124


class BootTest(CommandTest):
    def boot(self, *words, **options):
        scratch = self.folder / "a scratch, folder"
        scratch.mkdir(exist_ok=True)
        fabric = ["--first-ip", "192.0.2.1", "--port", "wire", "--stats", "stats.json"]
        environment = os.environ | {"TMPDIR": str(scratch)}
        guest = [GUEST, "--port", "wire", *words]
        outcome = self.skerry("run", *fabric, "--", *guest, env=environment, **options)
        self.assertEqual(list(scratch.iterdir()), [])
        return outcome

    def test_a_guest_pings_a_nic_and_gives_its_commands_exit_code(self):
        script = """ibv_devices; ping -c 1 -W 60 192.0.2.2; echo "it's $0"; exit 3"""
        output = self.boot("sh", "-c", script, "two words", code=3).stdout
        self.assertRegex(output, "(?s)rxe0.*64 bytes from 192.0.2.2.*it's two words\n$")
        stats = json.loads((self.folder / "stats.json").read_text())
        self.assertGreaterEqual(stats["nics"]["skerry1"]["counters"]["tx_raw_frames"], 2)

    @long_run
    def test_without_a_command_it_runs_its_input(self):
        script = "ibv_devinfo | grep active_mtu\ncat /sys/class/net/eth0/address"
        output = self.boot("--mtu", 1500, "--ip", "192.0.2.7/24", input=script).stdout
        self.assertEqual(output.split(), ["active_mtu:", "1024", "(3)", "02:00:c0:00:02:07"])

    @long_run
    def test_a_guest_that_runs_too_long_is_ended(self):
        self.boot("--timeout", 1, "sleep", 1000, code=TIMED_OUT)

    def test_wrong_arguments_are_refused(self):
        for cause, words in [
            ("no socket at 'absent'", ["--port", "absent"]),
            ("no socket at 'absent'", ["--pci", "absent"]),
            ("no folder 'absent'", ["--share", "absent"]),
            ("another --first-ip", ["--ip", "127.77.0.9/24"]),
            ("not '192.0.2.256/24'", ["--ip", "192.0.2.256/24"]),
            ("no program 'absent'", ["--add", "absent", "true"]),
        ]:
            self.assertIn(cause, self.boot(*words, code=GUEST_FAILED).stderr)


if __name__ == "__main__":
    unittest.main()
