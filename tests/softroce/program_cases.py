"""Stock programs that connect through rdma_cm, with one end on soft-RoCE."""

import os
from pathlib import Path

from sw.cli.testing.command import LONG_RUN, long_run
from tests.softroce.rig import GUEST_IPS, PATIENCE_SECONDS, SKERRY_IPS, GuestTest
from tests.softroce.tap import Message

ANNOUNCE_READY = Path("tests/conformance/libannounce_ready.so").absolute()
ROUNDS = 50 if LONG_RUN else 10
# -F: the guest's processor has no steady frequency. -u: see TIMEOUT in verbs_cases.
PERFTEST = f"-R -F -u 20 -n {ROUNDS}"
TWO_PACKETS = "-s 5000"
# When all is done, rping closes its channel under its own event thread, which may then exit with
# 255. It happens on Linux's rdma_cm too.
RPING_EXIT_RACE = "DISCONNECT EVENT...\nrdma_get_cm_event: Bad file descriptor\n"


class Cases(GuestTest):
    skerry_serves: bool

    def run_pair(self, server: str, client: str, ipv6: bool = False) -> str:
        """Both must succeed. SERVER in a command stands for its address. Returns their output."""
        self.serve()
        address = (SKERRY_IPS if self.skerry_serves else GUEST_IPS)[ipv6]
        server, client = (command.replace("SERVER", address) for command in (server, client))
        pair = self._serve_on_skerry if self.skerry_serves else self._serve_in_guest
        ends = pair(server, client)
        codes = [0 if code == 255 and RPING_EXIT_RACE in said else code for code, said in ends]
        output = "".join(said for _, said in ends)
        self.assertEqual(codes, [0, 0], output)
        return output

    def _serve_on_skerry(self, server: str, client: str) -> list[tuple[int, str]]:
        announcing = {"LD_PRELOAD": str(ANNOUNCE_READY), "READY_DESCRIPTOR": "1"}
        process = self.attach(*server.split(), env=os.environ | announcing)
        assert process.stdout
        self.read_until(process.stdout.fileno(), b"ready\n")
        # On a busy machine perftest's client may ask for its second connection before the server
        # listens for that. Linux asks again if it hears nothing.
        self.tap.lose_once(lambda packet: packet.message == Message.REJECT)
        self.guest.begin(f"timeout {PATIENCE_SECONDS // 2} {client}")
        code, output = self.guest.finish()
        if code != 0:
            process.terminate()
        server_output = process.communicate(timeout=PATIENCE_SECONDS)[0].decode()
        return [(code, output), (process.returncode, server_output)]

    def _serve_in_guest(self, server: str, client: str) -> list[tuple[int, str]]:
        self.guest.run(f"timeout {PATIENCE_SECONDS // 2} {server} >/tmp/output 2>&1 & server=$!")
        self.addCleanup(self.guest.run, "kill $server; wait")
        listens = "rdma resource show cm_id | grep -q LISTEN"
        self.guest.run(f"until {listens} || ! kill -0 $server; do sleep 0.1; done")
        process = self.attach(*client.split())
        output = process.communicate(timeout=PATIENCE_SECONDS)[0].decode()
        self.guest.begin("wait $server" if process.returncode == 0 else "kill $server; false")
        code, _ = self.guest.finish()
        return [(process.returncode, output), (code, self.guest.run("cat /tmp/output"))]

    def messages(self, from_guest: bool) -> set[int]:
        packets = [packet for packet in self.tap.packets if packet.from_guest == from_guest]
        return {packet.message for packet in packets if packet.message is not None}

    def check_rping(self, ipv6: bool) -> None:
        common = f"-V -v -a SERVER -C {ROUNDS} -S 100"
        output = self.run_pair(f"rping -s {common}", f"rping -c {common}", ipv6)
        self.assertIn(f"\nping data: rdma-ping-{ROUNDS - 1}: ", output)
        self.assertLessEqual({Message.REQUEST, Message.READY}, self.messages(self.skerry_serves))
        self.assertIn(Message.REPLY, self.messages(not self.skerry_serves))
        # The server READs each message, and WRITEs it back.
        reads = "rx_read_responses" if self.skerry_serves else "tx_read_responses"
        self.assert_counted(rx_requests=2 * ROUNDS, **{reads: ROUNDS})

    def check_perftest(self, program: str, client: str, server: str, count: int) -> None:
        """Skerry's counter for its role must reach `count`."""
        command = f"{program} {PERFTEST}"
        output = self.run_pair(command, f"{command} SERVER")
        self.assertRegex(output, rf"(?m)^ *\d+ +{ROUNDS} +\d")
        self.assert_counted(**{server if self.skerry_serves else client: count})

    def test_rping(self) -> None:
        self.check_rping(ipv6=False)

    @long_run
    def test_rping_over_ipv6(self) -> None:
        self.check_rping(ipv6=True)

    def check_sends(self, program: str) -> None:
        self.check_perftest(f"{program} {TWO_PACKETS}", "tx_requests", "rx_requests", 2 * ROUNDS)

    def check_reads(self, program: str) -> None:
        counters = ("rx_read_responses", "tx_read_responses")
        self.check_perftest(f"{program} {TWO_PACKETS}", *counters, 2 * ROUNDS)

    def check_atomics(self, program: str) -> None:
        self.check_perftest(program, "rx_read_responses", "rx_atomics", ROUNDS)

    def test_ib_send_bw(self) -> None:
        self.check_sends("ib_send_bw")

    def test_ib_write_bw(self) -> None:
        self.check_sends("ib_write_bw")

    def test_ib_read_bw(self) -> None:
        self.check_reads("ib_read_bw")

    def test_ib_atomic_bw(self) -> None:
        self.check_atomics("ib_atomic_bw")

    @long_run
    def test_ib_send_lat(self) -> None:
        self.check_sends("ib_send_lat")

    @long_run
    def test_ib_write_lat(self) -> None:
        self.check_sends("ib_write_lat")

    @long_run
    def test_ib_read_lat(self) -> None:
        self.check_reads("ib_read_lat")

    @long_run
    def test_ib_atomic_lat(self) -> None:
        self.check_atomics("ib_atomic_lat -A CMP_AND_SWAP")
