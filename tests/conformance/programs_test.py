"""Debian's ibverbs-utils and perftest, as they are, between two processes."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

from sw.cli.testing.command import LONG_RUN, long_run
from tests.conformance.fabric_case import FabricCase

HERE = Path("tests/conformance").absolute()
PAIR = (sys.executable, "-S", HERE / "pair.py", HERE / "libloopback_only.so")
ONE_NIC = ("skerry0", "skerry0")
TWO_NICS = ("skerry0", "skerry1")
IPV6_GID, IPV4_GID, VLAN_GID = 0, 1, 2

EXCHANGES = 1000 if LONG_RUN else 20
SIZE = 16384 if LONG_RUN else 4096
MTU = 1024

VLAN_FABRIC = """
[[nic]]
addresses = [{ ip = "127.77.0.1/24" }, { ip = "127.78.0.1/24", vlan = 100 }]

[[nic]]
addresses = [{ ip = "127.77.0.2/24" }, { ip = "127.78.0.2/24", vlan = 100 }]
"""


class ProgramCase(FabricCase):
    def pair(self, devices, *command, flags=()):
        run = self.run_on_fabric(*PAIR, *devices, *command, flags=flags)
        self.assertEqual(run.total("qp_errors") + run.total("rx_icrc_bad"), 0)
        if devices == ONE_NIC:
            self.assertEqual(run.counters["skerry1"]["rx_icrc_ok"], 0)
            self.assertGreaterEqual(run.total("looped_frames"), run.total("tx_requests"))
        else:
            self.assertEqual(run.total("looped_frames"), 0)
        return run

    def on_one_nic_and_on_two(self, check, *arguments):
        for devices in (ONE_NIC, TWO_NICS):
            with self.subTest(devices=devices):
                check(devices, *arguments)


class DeviceInfoTest(FabricCase):
    def test_describes_both_nics(self):
        output = self.run_on_fabric("ibv_devinfo", "-v").output
        self.assertEqual(re.findall(r"hca_id:\s+(\S+)", output), list(TWO_NICS))
        self.assertEqual(len(set(re.findall(r"node_guid:\s+(\S+)", output))), 2)
        for line in (
            r"state:\s+PORT_ACTIVE",
            r"link_layer:\s+Ethernet",
            r"active_mtu:\s+4096",
            r"atomic_cap:\s+ATOMIC_HCA",
            r"max_qp_rd_atom:\s+128",
            r"GID\[  0\]:\s+fe80::\S+, RoCE v2",
            r"GID\[  1\]:\s+::ffff:127\.77\.0\.1, RoCE v2",
            r"GID\[  1\]:\s+::ffff:127\.77\.0\.2, RoCE v2",
        ):
            self.assertRegex(output, line)
        self.assertGreaterEqual(int(re.search(r"max_qp_wr:\s+(\d+)", output)[1]), 4096)
        self.assertGreaterEqual(int(re.search(r"max_cqe:\s+(\d+)", output)[1]), 65536)


class PingPongTest(ProgramCase):
    def ping_pong(self, devices, program, *options, gid=IPV4_GID, flags=()):
        size = MTU if program == "ibv_ud_pingpong" else SIZE
        command = (program, "-c", "-g", gid, "-n", EXCHANGES, "-s", size, *options)
        run = self.pair(devices, *command, flags=flags)
        self.assertEqual(run.output.count(f"{EXCHANGES} iters in"), 2, run.output)
        self.assertNotIn("invalid data", run.output)
        for device in devices:
            self.assertGreaterEqual(
                run.counters[device]["rx_requests"],
                devices.count(device) * EXCHANGES * size // MTU,
            )
        reliable = program in ("ibv_rc_pingpong", "ibv_srq_pingpong")
        self.assertEqual(run.total("tx_acks") > 0, reliable)

    def assert_all_roce_frames_match(self, condition, gid, *flags):
        capture = self.folder / "wire.pcap"
        self.ping_pong(TWO_NICS, "ibv_rc_pingpong", gid=gid, flags=("--pcap", capture, *flags))
        command = ["tshark", "-n", "-r", capture, "-Y", "infiniband", "-T", "fields"]
        field, value = condition
        values = subprocess.check_output([*command, "-e", field], text=True).splitlines()
        self.assertGreaterEqual(len(values), 2 * EXCHANGES * SIZE // MTU)
        self.assertEqual(set(values), {value})

    def test_rc(self):
        self.on_one_nic_and_on_two(self.ping_pong, "ibv_rc_pingpong")

    def test_rc_with_the_extended_queue_pair(self):
        self.on_one_nic_and_on_two(self.ping_pong, "ibv_rc_pingpong", "-N")

    def test_rc_with_events(self):
        self.on_one_nic_and_on_two(self.ping_pong, "ibv_rc_pingpong", "-e")

    def test_rc_with_timestamps(self):
        self.ping_pong(TWO_NICS, "ibv_rc_pingpong", "-t")

    def test_uc(self):
        self.on_one_nic_and_on_two(self.ping_pong, "ibv_uc_pingpong")

    def test_ud(self):
        self.on_one_nic_and_on_two(self.ping_pong, "ibv_ud_pingpong")

    def test_srq(self):
        self.on_one_nic_and_on_two(self.ping_pong, "ibv_srq_pingpong", "-q", 4)

    def test_rc_over_ipv6(self):
        self.assert_all_roce_frames_match(("eth.type", "0x86dd"), IPV6_GID)

    def test_rc_on_a_vlan(self):
        (self.folder / "vlan.toml").write_text(VLAN_FABRIC)
        self.assert_all_roce_frames_match(("vlan.id", "100"), VLAN_GID, "--fabric", "vlan.toml")


class PerftestTest(ProgramCase):
    def perftest(self, devices, program, *options):
        _, operation, figure = program.split("_")
        size = 8 if operation == "atomic" else SIZE if figure == "bw" else 64
        if operation != "atomic":
            options += ("-s", size)
        run = self.pair(devices, program, "-F", "-x", IPV4_GID, "-n", EXCHANGES, *options)
        self.assertRegex(run.output, rf"(?m)^ {size}\s+{EXCHANGES}\s+\d")
        counter = {"read": "rx_read_responses", "atomic": "rx_atomics"}.get(
            operation, "rx_requests"
        )
        receiver = devices[1] if operation == "read" else devices[0]
        self.assertGreaterEqual(run.counters[receiver][counter], EXCHANGES)

    def test_send_bw(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_send_bw")

    def test_send_lat(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_send_lat")

    def test_write_bw(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_write_bw")

    def test_write_lat(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_write_lat")

    def test_read_bw(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_read_bw")

    def test_read_lat(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_read_lat")

    def test_atomic_bw(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_atomic_bw")

    def test_atomic_lat(self):
        self.on_one_nic_and_on_two(self.perftest, "ib_atomic_lat")

    def test_latency_by_events(self):
        for program in ("ib_send_lat", "ib_read_lat", "ib_atomic_lat"):
            with self.subTest(program=program):
                self.perftest(TWO_NICS, program, "-e")

    @long_run
    def test_other_modes(self):
        for command in (
            ("ib_atomic_bw", "-A", "CMP_AND_SWAP"),
            ("ib_send_bw", "--use-srq"),
            ("ib_send_bw", "-b"),
            ("ib_send_bw", "-e"),
            ("ib_send_lat", "-c", "UD"),
            ("ib_send_lat", "-c", "UC"),
            ("ib_write_bw", "-c", "UC"),
            ("ib_write_bw", "-l", 10, "-q", 1),
            ("ib_write_lat", "-I", 64),
        ):
            with self.subTest(command=command):
                self.perftest(TWO_NICS, *command)


if __name__ == "__main__":
    unittest.main()
