"""Debian's rdmacm-utils and perftest's -R, as they are, between two processes."""

import os
import sys
import unittest
from pathlib import Path

from sw.cli.testing.command import LONG_RUN, long_run
from tests.conformance.fabric_case import FabricCase

HERE = Path("tests/conformance").absolute()
PAIR = (sys.executable, "-S", HERE / "rdma_cm_pair.py", HERE / "libannounce_ready.so")
FIRST, SECOND = "127.77.0.1", "127.77.0.2"
COUNT = 300 if LONG_RUN else 10
CONNECTIONS = 16 if LONG_RUN else 3

IPV6_FABRIC = """
[[nic]]
addresses = [{ ip = "127.77.0.1" }, { ip = "fd00::1" }]

[[nic]]
addresses = [{ ip = "127.77.0.2" }, { ip = "fd00::2" }]
"""


class ProgramsTest(FabricCase):
    def pair(self, server, client, across=True, **options):
        run = self.run_on_fabric(*PAIR, server, client, **options)
        self.assertEqual(run.total("rx_icrc_bad") + run.total("cm_malformed"), 0)
        self.assertEqual(run.total("looped_frames") == 0, across)
        return run

    def rping(self, server, client, serving_nic="skerry0", **options):
        rping = f"rping -V -C {COUNT} -S 1500"
        run = self.pair(f"{rping} -s -v {server}", f"{rping} -c {client}", **options)
        self.assertEqual(run.output.count("server ping data: rdma-ping-"), COUNT, run.output)
        self.assertNotIn("mismatch", run.output)
        self.assertGreaterEqual(run.counters[serving_nic]["rx_read_responses"], COUNT)
        # The request, the reply, the word that the client is ready, and the disconnection.
        self.assertGreaterEqual(run.total("cm_received"), 4)
        return run

    def test_rping_crosses_the_wire_to_either_nic(self):
        self.rping(f"-a {FIRST}", f"-a {FIRST}")
        self.rping("", f"-a {SECOND}", serving_nic="skerry1")

    def test_rping_loops_back_from_a_source_on_the_same_nic(self):
        run = self.rping("", f"-a {FIRST} -I {FIRST}", across=False)
        self.assertEqual(run.counters["skerry1"]["rx_icrc_ok"], 0)

    def test_rping_to_the_loopback_address(self):
        self.rping("-a 127.0.0.1", "-a 127.0.0.1", across=False)

    def test_rping_uses_only_the_nic_of_its_mpi_rank(self):
        rank = os.environ | {"OMPI_COMM_WORLD_LOCAL_RANK": "1"}
        self.rping("", f"-a {SECOND}", serving_nic="skerry1", across=False, env=rank)

    def test_rping_over_ipv6(self):
        (self.folder / "ipv6.toml").write_text(IPV6_FABRIC)
        self.rping("-a ::", "-a fd00::1", flags=("--fabric", "ipv6.toml"))

    def test_rping_with_its_own_queue_pairs(self):
        self.rping("-q", f"-q -a {FIRST}")

    def test_rping_to_nobody_fails(self):
        for address, event in (
            (FIRST, "RDMA_CM_EVENT_REJECTED, error 8"),
            ("127.77.0.99", "RDMA_CM_EVENT_ADDR_ERROR"),
        ):
            outcome = self.skerry("run", "--", "rping", "-c", "-a", address, code=255)
            self.assertIn(event, outcome.stderr)

    def exchange(self, program, *options):
        command = " ".join((program, f"-c {CONNECTIONS} -C {COUNT} -S 1000", *options))
        run = self.pair(command, f"{command} -s {FIRST}")
        self.assertEqual(run.output.count("data transfers complete"), 2, run.output)
        self.assertEqual(run.output.count("return status 0"), 2, run.output)
        for counters in run.counters.values():
            self.assertGreaterEqual(counters["cm_received"], CONNECTIONS)
            self.assertGreaterEqual(counters["rx_requests"], CONNECTIONS * COUNT)
        return run

    def test_ucmatose_migrates_and_sets_options(self):
        self.assertGreater(self.exchange("ucmatose", "-m -t 32 -a 17").total("tx_acks"), 0)

    def test_udaddy(self):
        self.assertEqual(self.exchange("udaddy").total("tx_acks"), 0)

    def test_mckey(self):
        # The sender destroys its queue pair without waiting, so a long burst is cut short.
        count = 10
        mckey = f"mckey -m 239.1.2.3 -C {count} -S 1000"
        run = self.pair(f"{mckey} -b {FIRST}", f"{mckey} -b {SECOND} -s -o", across=False)
        self.assertEqual(run.output.count("joined dgid: ::ffff:239.1.2.3"), 2, run.output)
        self.assertEqual(run.output.count("return status 0"), 2, run.output)
        self.assertEqual(run.counters["skerry0"]["rx_requests"], count)

    def test_the_synchronous_example(self):
        run = self.pair("rdma_server", f"rdma_client -s {FIRST}")
        self.assertEqual(run.output.count(": end 0"), 2, run.output)
        self.assertGreater(run.total("tx_acks"), 0)

    def perftest(self, program, counter, *options):
        command = " ".join((program, f"-R -F -n {COUNT}", *options))
        run = self.pair(f"{command} -d skerry0", f"{command} -d skerry1 {FIRST}")
        self.assertRegex(run.output, rf"(?m)^ \d+\s+{COUNT}\s+\d")
        self.assertGreaterEqual(run.total(counter), COUNT)
        self.assertGreater(run.total("cm_received"), 0)

    def test_perftest(self):
        self.perftest("ib_read_bw", "rx_read_responses", "-s 4096")

    @long_run
    def test_the_rest_of_perftest(self):
        for figure in ("bw", "lat"):
            self.perftest(f"ib_send_{figure}", "rx_requests", "-s 1024")
            self.perftest(f"ib_write_{figure}", "rx_requests", "-s 1024")
            self.perftest(f"ib_atomic_{figure}", "rx_atomics")
        self.perftest("ib_read_lat", "rx_read_responses", "-s 1024")
        self.perftest("ib_write_bw", "rx_requests", "-s 1024 -b")


if __name__ == "__main__":
    unittest.main()
