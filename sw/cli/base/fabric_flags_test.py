"""The options that describe a command's fabric, and its statistics."""

import json
import unittest
from pathlib import Path

from sw.cli.testing.command import KIB, CommandTest

CLUSTER = Path("sim/example/cluster.toml").absolute()
DUMBBELL = Path("sim/example/dumbbell.toml").absolute()


class FabricFlagsTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.random_file("a", 40 * KIB)

    def fabric(self, text):
        (self.folder / "f.toml").write_text(text)
        return "--fabric", "f.toml"

    def stats(self):
        return json.loads((self.folder / "s.json").read_text())

    def copy(self, *words, **options):
        return self.skerry_json("copy", "a", "b", *words, **options)

    def test_the_example_runs_and_its_statistics_add_up(self):
        tour = self.skerry("demo", "--fabric", CLUSTER, "--stats", "s.json").stdout
        self.assertIn("through a switch at 40 Gb/s", tour)
        self.assertIn("client1's memory", tour)
        stats = self.stats()
        self.assertEqual(list(stats), ["simulated_ns", "nics", "switch"])
        self.assertEqual(list(stats["nics"]), ["server", "client1", "client2", "client3"])
        for name, nic in stats["nics"].items():
            port = stats["switch"]["ports"][name]
            self.assertEqual(nic["counters"]["tx_frames"], nic["link"]["sent"]["frames"])
            self.assertEqual(nic["counters"]["rx_frames"], nic["link"]["received"]["frames"])
            self.assertEqual(port["frames_out"], nic["link"]["received"]["frames"])
            self.assertLess(nic["busy_ns"], stats["simulated_ns"])
        self.assertEqual(stats["nics"]["server"]["link"]["frames_lost"], 1)
        self.assertGreater(stats["nics"]["server"]["link"]["sent"]["bytes"], 16 * KIB)
        self.assertLess(stats["switch"]["ports"]["client2"]["frames_out"], 5)

    def test_statistics_and_the_capture_show_where_a_slow_trunk_pauses(self):
        slow = DUMBBELL.read_text().replace("gbps = 40, latency_ns = 1000", "gbps = 1")
        fabric = self.fabric(slow.replace("[switch]", "[switch]\npfc.xoff_bytes = 9000"))
        self.copy(*fabric, "--stats", "s.json", "--pcap", "c", "--timeline", "t.json")
        stats = self.stats()
        switch, sender = stats["switch"], stats["nics"]["skerry0"]["counters"]
        port, trunk = switch["ports"]["skerry0"], switch["switches"]["left"]["trunks"]["right"]
        self.assertEqual((port["switch"], switch["ports"]["skerry1"]["switch"]), ("left", "right"))
        self.assertGreater(port["pauses_sent"], 0)
        self.assertEqual(port["pauses_sent"], sender["rx_pause_frames"])
        self.assertGreater(trunk["max_queued_bytes"], 9000)
        self.assertEqual((switch["frames_dropped"], sender["tx_resent"]), (0, 0))
        self.assertIn(b"left>skerry0", (self.folder / "c").read_bytes())
        self.assertIn('"resume 0"', (self.folder / "t.json").read_text())

    def test_a_copy_suits_itself_to_the_links_and_ports(self):
        self.assertAlmostEqual(self.copy(*self.fabric("link.gbps = 2"))["gbps"], 1.9, delta=0.1)
        far = self.copy(*self.fabric("link.latency_ns = 5e6"), "--stats", "s.json")
        self.assertAlmostEqual(far["simulated_ns"], 10e6, delta=1e4)
        self.assertEqual(self.stats()["nics"]["skerry0"]["counters"]["tx_resent"], 0)
        self.assertGreater(self.copy(*self.fabric("nic = [{}, {mtu = 256}]"))["frames"], 160)
        self.assert_refused("at most 256", "copy", "a", "b", "--fabric", "f.toml", "--mtu", 512)

    def test_a_copy_crosses_ipv6_on_a_vlan(self):
        nics = (f"[[nic]]\naddresses = [{{ip = 'fd00::{n}', vlan = 7}}]\n" for n in (1, 2))
        self.copy(*self.fabric("[switch]\n" + "".join(nics)), "--pcap", "c")
        self.assertIn(bytes.fromhex("8100 0007 86dd"), (self.folder / "c").read_bytes())

    def test_flags_override_the_file(self):
        def capture(*words):
            self.copy("--pcap", "c", *words)
            return (self.folder / "c").read_bytes()

        dead = self.fabric("seed = 5\nfaults.loss = 1\nnic = [{}, {faults.loss = 1}]")
        self.assertEqual(capture(*dead, "--loss", 0), capture("--seed", 5))
        self.assertEqual(capture("--seed", 1, "--loss", 0, *dead), capture())
        self.assertNotEqual(capture("--seed", 5), capture())

    def test_statistics_are_written_when_the_work_fails(self):
        error = self.copy("--loss", 1, "--stats", "s.json", code=1)["error"]
        stats = self.stats()
        self.assertEqual(stats["error"], error)
        self.assertNotIn("switch", stats)
        self.assertGreater(stats["nics"]["skerry0"]["counters"]["timeouts"], 0)
        self.assertEqual(stats["nics"]["skerry1"]["link"]["received"]["frames"], 0)

    def test_statistics_that_cannot_be_written_fail_the_command(self):
        self.assert_refused("nowhere/s.json", "demo", "--stats", "nowhere/s.json")
        self.assertIn("No space left", self.skerry("demo", "--stats", "/dev/full", code=1).stderr)

    def test_the_fabric_file_is_never_overwritten(self):
        for output in ["--stats", "--pcap"]:
            self.assert_refused("same file", "demo", *self.fabric("seed = 2"), output, "./f.toml")
        self.assert_refused("same file", "copy", "a", "f.toml", "--fabric", "f.toml")
        self.assertEqual((self.folder / "f.toml").read_text(), "seed = 2")

    def test_a_wrong_file_is_refused_before_anything_is_written(self):
        wrong = self.fabric("[link]\ngpbs = 25")
        for words in [["demo"], ["copy", "a", "b"], ["check", "a"], ["bench"]]:
            cause = "f.toml:2: link.gpbs: unknown key; did you mean 'gbps'?"
            self.assert_refused(cause, *words, *wrong, "--stats", "s.json")
        self.assert_refused("none.toml: cannot read", "demo", "--fabric", "none.toml")
        self.assertEqual(self.files(), ["a", "f.toml"])

    def test_one_nic_is_enough_only_for_check(self):
        self.copy("--pcap", "c")
        alone = "nics = 1\nlink.latency_ns = 1e8"
        for words in [["demo"], ["copy", "a", "b"], ["bench"]]:
            self.assert_refused(f"{words[0]} needs two NICs", *words, *self.fabric(alone))
        for file in ["f.toml", CLUSTER]:
            report = self.skerry_json("check", "c", "--fabric", file, "--stats", "s.json")
            (nic,) = self.stats()["nics"].values()
            self.assertEqual(report["icrc_ok"], nic["link"]["received"]["frames"])

    def test_a_waveform_is_not_given_another_formats_name(self):
        for name in ["x.vcd", "x.VCD.gz"]:
            self.assert_refused("--wave writes FST", "demo", "--wave", name)
        self.assertEqual(self.files(), ["a"])

    def test_a_waveform_that_would_start_after_the_end_gets_a_warning(self):
        late = self.skerry("demo", "--wave", "w.fst", "--wave-from", 10**9)
        self.assertRegex(late.stderr, r"the run ended at \d+ ns, before --wave-from 1000000000")


if __name__ == "__main__":
    unittest.main()
