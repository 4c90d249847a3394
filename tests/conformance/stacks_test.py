"""Debian's UCX, libfabric and Open MPI, with only the settings that `skerry run` makes."""

import os
import re
import sys
import unittest
from pathlib import Path

from sw.cli.testing.command import LONG_RUN, long_run
from tests.conformance.fabric_case import FabricCase

HERE = Path("tests/conformance").absolute()
LOOPBACK_ONLY = HERE / "libloopback_only.so"
PAIR = (sys.executable, "-S", HERE / "pair.py", LOOPBACK_ONLY)
EXCHANGES = 500 if LONG_RUN else 20


class StackCase(FabricCase):
    def assert_each_nic_took(self, run, requests):
        for name, counters in run.counters.items():
            self.assertGreaterEqual(counters["rx_requests"], requests, name)
        self.assertEqual(run.total("looped_frames") + run.total("rx_icrc_bad"), 0)


class UcxTest(StackCase):
    def perftest(self, transport, test, size=8):
        command = ("ucx_perftest", "-t", test, "-s", size, "-n", EXCHANGES, "-w", 1)
        # Without a choice UCX takes rc, and sets it up over ud.
        environment = os.environ | ({"UCX_TLS": "ud_verbs"} if transport == "ud" else {})
        run = self.run_on_fabric(*PAIR, "skerry0", "skerry1", *command, env=environment)
        self.assertRegex(run.output, rf"Final:\s+{EXCHANGES}\s")
        self.assertEqual(run.total("tx_acks") > 0, transport == "rc")
        return run

    def test_rc(self):
        self.assert_each_nic_took(self.perftest("rc", "tag_lat"), EXCHANGES)

    def test_ud(self):
        self.assert_each_nic_took(self.perftest("ud", "tag_lat"), EXCHANGES)

    @long_run
    def test_bandwidth(self):
        for transport, test in (
            ("rc", "tag_bw"),
            ("rc", "ucp_put_bw"),
            ("rc", "ucp_get"),
            ("ud", "tag_bw"),
        ):
            with self.subTest(transport=transport, test=test):
                run = self.perftest(transport, test, size=8192)
                packets = run.total("rx_requests") + run.total("rx_read_responses")
                self.assertGreaterEqual(packets, 2 * EXCHANGES)


class LibfabricTest(StackCase):
    def ping_pong(self, provider, endpoint, size):
        command = ("fi_pingpong", "-p", provider, "-e", endpoint, "-c", "-I", EXCHANGES, "-S", size)
        run = self.run_on_fabric(*PAIR, "skerry0", "skerry1", *command)
        self.assertEqual(run.output.count(f"={EXCHANGES} "), 2, run.output)
        self.assert_each_nic_took(run, EXCHANGES)

    def test_offers_every_nic(self):
        listing = self.run_on_fabric("fi_info", "-t", "FI_EP_MSG").output
        self.assertEqual(set(re.findall(r"domain: (\S+)", listing)), {"skerry0", "skerry1"})

    def test_connected_endpoints(self):
        self.ping_pong("verbs", "msg", 4096)

    @long_run
    def test_reliable_datagram_endpoints(self):
        self.ping_pong("verbs;ofi_rxm", "rdm", 4096)


class OpenMpiTest(StackCase):
    def test_allreduce_and_alltoall_on_four_ranks_with_a_nic_each(self):
        # The last goes by rendezvous, in which the receiver READs.
        counts = (1, 100, 3000, 40000) if LONG_RUN else (1, 100)
        launcher = ("mpirun", "--allow-run-as-root", "-np", 4)
        program = (sys.executable, "-S", HERE / "collectives.py", *counts)
        environment = os.environ | {
            "HOME": str(self.folder),
            # These keep the launcher's own sockets on loopback.
            "LD_PRELOAD": str(LOOPBACK_ONLY),
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }
        run = self.run_on_fabric(*launcher, *program, flags=("--nics", 4), env=environment)

        for rank in range(4):
            self.assertIn(f"rank {rank} of 4: right", run.output)
        self.assertEqual(len(run.counters), 4)
        for name, counters in run.counters.items():
            taken = counters["rx_requests"] + counters["rx_read_responses"]
            self.assertGreaterEqual(taken, sum(3 * -(-8 * count // 4096) for count in counts), name)


class EnvironmentTest(FabricCase):
    def test_a_setting_of_the_user_stays(self):
        environment = os.environ | {"UCX_TLS": "ud_verbs"}
        run = self.run_on_fabric("sh", "-c", "echo $UCX_TLS $OMPI_MCA_pml", env=environment)
        self.assertRegex(run.output, r"^ud_verbs ucx\n")

    def test_ranks_beyond_the_nics_share_them_in_turn(self):
        environment = os.environ | {"OMPI_COMM_WORLD_LOCAL_RANK": "3"}
        devices = self.run_on_fabric("ibv_devinfo", "-l", env=environment).output
        self.assertRegex(devices, r"^1 HCA found:\s+skerry1\s")

    def test_the_kernels_files_are_there_for_the_run_and_gone_after_it(self):
        script = """ls -l /dev/infiniband/ 2>&1 >/dev/null; cd /sys/class/infiniband; ls
            env test -c /dev/infiniband/rdma_cm -a -r /dev/infiniband/rdma_cm; echo $SKERRY_ROOT"""
        *nics, root = self.skerry("run", "--", "sh", "-ec", script).stdout.split()
        self.assertEqual(nics, ["skerry0", "skerry1"])
        self.assertFalse(Path(root).exists())


if __name__ == "__main__":
    unittest.main()
