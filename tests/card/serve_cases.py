"""`skerry serve --device` shares the guest's card among programs that know nothing of it."""

import json
import re
import signal
from pathlib import Path

from sw.cli.testing.command import DEADLINE_SECONDS, Word, long_run
from tests.card.guest import Job
from tests.card.relay import ENGINE
from tests.card.rig import CARD, HOST_IP, SECOND_CARD, GuestTest

CONFORMANCE = Path("tests/card/conformance/conformance").absolute()
CARD_IP = "192.0.2.20"
ATTACH = ("skerry", "run", "--attach", "--")
PINGPONG = ("env", "SKERRY_VERBS_DEBUG=1", "ibv_rc_pingpong", "-g", 1)
# In the BAR.
LINK_STATUS = 0x8204
COMMAND_STATUS = ENGINE + 0x44
# When all is done, rping may close its channel under its own event thread, which then exits.
RPING_EXIT_RACE = "DISCONNECT EVENT...\nrdma_get_cm_event: Bad file descriptor\n"


class Cases(GuestTest):
    def serve(self, *words: Word, card: str = CARD, user: bool = False) -> Job:
        # A register read of the guest takes as long as the default time between two.
        name = f"vfio:{card},poll_us=20000"
        daemon = self.start_in_guest(
            "skerry", "serve", "--device", name, "--ip", f"{CARD_IP}/24", *words, user=user
        )
        daemon.await_output("ready at")
        return daemon

    def stop(self, daemon: Job) -> str:
        daemon.signal(signal.SIGTERM)
        return daemon.wait().stderr

    def pinned_pages(self) -> int:
        text = self.guest.run("cat /proc/sys/vm/stat_refresh /proc/vmstat").stdout
        counts = dict(re.findall(r"nr_foll_pin_(\w+) (\d+)", text))
        return int(counts["acquired"]) - int(counts["released"])

    def start_pingpong_server(self, *words: Word, user: bool = False) -> Job:
        server = self.start_in_guest(*ATTACH, *PINGPONG, *words, user=user)
        listening = "netstat -ltn | grep -q :18515"
        self.eventually(
            lambda: server.poll() is not None or not self.guest.run(listening, code=None).returncode
        )
        return server

    def test_the_conformance_binary_passes_and_leaves_nothing_pinned(self) -> None:
        self.guest.put(CONFORMANCE)
        daemon = self.serve("--stats", "/share/card.json")
        pinned = self.pinned_pages()
        self.assertGreater(pinned, 0, "the daemon's own rings should count")

        output = self.guest.run("conformance", seconds=3 * DEADLINE_SECONDS).stdout

        self.assertIn("[       OK ] DataPathTest.MakesNoSystemCallOnACard", output)
        self.assertNotIn("SKIPPED", output)
        self.eventually(lambda: self.pinned_pages() == pinned)
        self.assertRegex(self.stop(daemon), r"skerry0 sent .* looped [1-9]\d+ to itself")
        stats = json.loads((self.guest.share / "card.json").read_text())
        counters = stats["nics"]["skerry0"]["counters"]
        self.assertEqual(counters["rx_atomics"], 3)
        self.assertEqual((counters["dma_read_errors"], counters["dma_write_errors"]), (0, 0))

    def test_an_ordinary_user_runs_unmodified_pingpong(self) -> None:
        group = f"/dev/vfio/$(basename $(readlink /sys/bus/pci/devices/{CARD}/iommu_group))"
        self.guest.run(f"chown user {group}")
        self.addCleanup(self.guest.run, f"chown root {group}")
        daemon = self.serve("--mac", "02:00:00:00:12:34", "--vlan", 7, "--mtu", 2048, user=True)
        self.assertIn(f"skerry0  02:00:00:00:12:34  {CARD_IP}\n", daemon.stdout)
        port = self.guest.run(*ATTACH, "ibv_devinfo", user=True).stdout
        self.assertRegex(port, r"(?s)PORT_ACTIVE.*active_mtu:\s+2048")

        # One end polls, and the other sleeps until the daemon finds its event.
        checked = ("-n", 5, "-c")
        server = self.start_pingpong_server(*checked, "-e", user=True)
        client = self.guest.run(*ATTACH, *PINGPONG, *checked, "127.0.0.1", user=True)

        for end in [client, server.wait()]:
            self.assertIn("40960 bytes in", end.stdout)
            self.assertNotIn("invalid data", end.stdout)
            self.assertNotIn("simulated", end.stderr)
        self.stop(daemon)

    def test_rping_crosses_the_link_to_a_simulated_nic(self) -> None:
        daemon = self.serve()
        rping = ("rping", "-V", "-v", "-C", 3, "-S", 1500, "-a", HOST_IP)
        attach = ("run", "--attach", "--socket", self.host_socket, "--")
        server = self.start(*attach, "stdbuf", "-oL", *rping, "-s", "-d")
        assert server.stdout and server.stderr
        self.read_until(server.stdout.fileno(), b"rdma_listen\n")

        client = self.guest.run(*ATTACH, *rping, "-c", code=None)

        self.assertTrue(client.returncode == 0 or RPING_EXIT_RACE in client.stderr, client.stderr)
        self.assertIn("ping data: rdma-ping-2", client.stdout)
        self.assertIn(
            b"server ping data: rdma-ping-2", server.communicate(None, DEADLINE_SECONDS)[0]
        )
        self.assertRegex(
            self.stop(daemon), r"sent [1-9]\d+ frames, received [1-9]\d+, and looped 0"
        )

    def test_another_subnet_is_reached_through_the_gateway(self) -> None:
        daemon = self.serve("--gateway", HOST_IP)

        def next_hop(peer: str) -> str:
            report = self.guest.run("skerry", "selftest", "--device", "skerry0", "--peer", peer)
            return report.stdout.partition(f"{peer} is reached through ")[2].strip()

        router = next_hop(HOST_IP)
        self.assertRegex(router, "^02:")
        self.assertEqual(next_hop("198.51.100.1"), router)
        self.stop(daemon)

    def test_a_card_that_stops_answering_fails_the_daemon_and_its_clients(self) -> None:
        self.misbehave(reads={LINK_STATUS: 0})
        daemon = self.serve(card=SECOND_CARD)
        self.assertRegex(daemon.stderr, "the link .* is down")
        self.assertIn("PORT_DOWN", self.guest.run(*ATTACH, "ibv_devinfo").stdout)
        self.misbehave()
        self.guest.put("/usr/bin/ibv_asyncwatch")
        watcher = self.start_in_guest(*ATTACH, "ibv_asyncwatch")
        watcher.await_output("async event FD")
        server = self.start_pingpong_server()

        self.misbehave(all_ones=True)

        watcher.await_output("IBV_EVENT_DEVICE_FATAL")
        self.assertIn("skerry0: the device does not answer", daemon.wait(code=1).stderr)
        # Its next control call comes once it has heard of a peer.
        peer = f"0000:000001:000001:{'0' * 20}ffffc0000201"
        self.guest.run(f"printf '{peer}\\0' | nc 127.0.0.1 18515", code=None)
        self.assertIn("has given up: skerry0: the device does not answer", server.wait(1).stderr)

    def test_clients_of_a_killed_daemon_let_go_of_the_card(self) -> None:
        daemon = self.serve()
        client = self.start_pingpong_server()
        holders = "grep -l vfio-device /proc/[0-9]*/maps"
        self.assertEqual(len(self.guest.run(holders, code=None).stdout.split()), 2)
        words = ("--device", f"vfio:{CARD}", "--ip", CARD_IP, "--socket", "/tmp/second")
        self.assertIn("in use", self.guest.run("skerry", "serve", *words, code=1).stderr)

        daemon.kill()

        self.eventually(lambda: not self.guest.run(holders, code=None).stdout)
        self.stop(self.serve())
        self.assertIsNone(client.poll(), "the client should still be there")

    @long_run
    def test_a_command_that_never_ends_fails_the_daemon_and_its_caller(self) -> None:
        daemon = self.serve(card=SECOND_CARD)

        self.misbehave(reads={COMMAND_STATUS: 1})

        self.assertIn("still busy", self.guest.run(*ATTACH, *PINGPONG, code=1).stderr)
        self.assertIn("still busy", daemon.wait(code=1).stderr)
