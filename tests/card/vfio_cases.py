"""The VFIO bus, `skerry devices` and `skerry selftest`, on sound cards and on bad ones."""

import json
from pathlib import Path
from typing import Any

from tests.card.guest import Job
from tests.card.relay import ENGINE
from tests.card.rig import CARD, EDU, HOST_IP, SECOND_CARD, GuestTest

PROGRAM = Path("tests/card/vfio_checks").absolute()
STEPS = ["registers", "dma", "loopback", "link"]
# A simulated engine is slow, and every look for events takes time from it.
PATIENT = "timeout_ms=120000,poll_us=10000"

USUAL_LIMIT = "ulimit -l 8192"  # The guest has none.

IDENTITY, VERSION, COMMAND_STATUS = ENGINE, ENGINE + 0x04, ENGINE + 0x44
SHELL_STATUS, MAC_VERSION, MAC_TX_CONFIG, MAC_RX_STATUS = 0x10, 0x8024, 0x800C, 0x8204


class Cases(GuestTest):
    def checks(self, suite: str, user: bool = False) -> Job:
        self.guest.put(PROGRAM)
        names = [
            f"EDU={EDU}",
            f"CARD=vfio:{CARD},ip=192.0.2.10,{PATIENT}",
            f"SECOND_CARD=vfio:{SECOND_CARD},ip=192.0.2.11,{PATIENT}",
        ]
        command = f"{' '.join(names)} {PROGRAM.name} '--gtest_filter={suite}.*'"
        return self.start_in_guest(f"{USUAL_LIMIT}; {command}", user=user)

    def assert_passes(self, job: Job) -> None:
        self.assertRegex(job.wait().stdout, r"PASSED +\] [1-9]")

    def lend(self, address: str) -> None:
        """To the ordinary user."""
        group = f"/dev/vfio/$(basename $(readlink /sys/bus/pci/devices/{address}/iommu_group))"
        self.guest.run(f"chown user {group}")
        self.addCleanup(self.guest.run, f"chown root {group}")

    def selftest(self, name: str, *words: Any, **options: Any) -> list[dict[str, str]]:
        outcome = self.guest.run(
            "skerry", "selftest", "--json", "--device", name, *words, **options
        )
        steps: list[dict[str, str]] = json.loads(outcome.stdout)["steps"]
        return steps

    def assert_fails(
        self, step: str, pattern: str, settings: str = PATIENT, wait: int = 120
    ) -> None:
        """The second card passes the steps before. `pattern` is of "what: cause"."""
        *passed, last = self.selftest(f"vfio:{SECOND_CARD},{settings}", "--timeout", wait, code=1)
        self.assertEqual([each["step"] for each in [*passed, last]], STEPS[: STEPS.index(step) + 1])
        self.assertRegex(f"{last['what']}: {last['cause']}", pattern)

    def test_interrupts_and_the_iommu_work_on_edu(self) -> None:
        self.lend(EDU)
        self.assert_passes(self.checks("EduTest", user=True))
        self.assertRegex(self.guest.run("dmesg").stdout, r"DMA Write.*\[00:10.0\] fault addr")

    def test_a_program_opens_cards_by_name(self) -> None:
        self.assert_passes(self.checks("ByNameTest"))

    def test_the_daemon_sleeps_on_an_interrupt_once_one_has_come(self) -> None:
        self.assert_passes(self.checks("CardBackendTest"))

    def test_a_card_that_stops_answering_ends_an_endless_wait(self) -> None:
        job = self.checks("VanishingTest")
        job.await_output("waiting")
        self.misbehave(all_ones=True)
        self.assert_passes(job)

    def test_devices_follows_the_hosts_state(self) -> None:
        def kinds() -> dict[str, list[str]]:
            listing = self.guest.run(f"{USUAL_LIMIT}; skerry devices --json", user=True)
            cards = json.loads(listing.stdout)["cards"]
            return {card["name"]: [each["kind"] for each in card["problems"]] for card in cards}

        self.lend(CARD)
        self.assertEqual(
            kinds(),
            {
                f"vfio:{CARD}": ["locked_memory"],
                f"vfio:{SECOND_CARD}": ["no_permission", "locked_memory"],
            },
        )
        (step,) = self.selftest(f"vfio:{SECOND_CARD}", user=True, code=1)
        self.assertIn("no permission", step["what"])

    def test_the_remedy_for_an_unbound_card_works(self) -> None:
        def problems() -> list[dict[str, str]]:
            report = json.loads(self.guest.run("skerry devices --json --vendor 1234").stdout)
            found: list[dict[str, str]] = report["cards"][-1]["problems"]
            return found

        function = f"/sys/bus/pci/devices/{EDU}"
        self.guest.run(f"echo >{function}/driver_override; echo {EDU} >{function}/driver/unbind")
        (problem,) = problems()
        self.guest.run(problem["remedy"].removeprefix("Run: ").replace("sudo ", ""))
        self.assertEqual(problems(), [])

    def test_a_sound_card_passes_for_an_ordinary_user_and_reaches_the_host(self) -> None:
        self.lend(CARD)
        name = f"vfio:{CARD},ip=192.0.2.10/24,{PATIENT}"
        steps = self.selftest(name, "--peer", HOST_IP, "--timeout", 120, user=True)
        self.assertEqual(
            [(each["step"], each["result"]) for each in steps], [(s, "ok") for s in STEPS]
        )
        self.assertIn("the driver polls", steps[1]["what"])

    def test_a_device_that_is_not_ours_is_refused(self) -> None:
        for settings, what in [
            ("", "its vendor is 0x1234"),
            (",vendor=0x1234", "BAR 2 has 0x0 bytes"),
            (",vendor=0x1234,bar=0,offset=0", "identity register reads 0x010000ed"),
        ]:
            (step,) = self.selftest(f"vfio:{EDU}{settings}", code=1)
            self.assertIn(what, step["what"])
            self.assertIn("another design", step["cause"])

    def test_nothing_is_written_to_a_card_that_fails_the_identity_check(self) -> None:
        before = self.second_cards_writes()
        self.misbehave(reads={IDENTITY: 0xDEADBEEF})
        self.assert_fails("registers", "reads 0xdeadbeef: the card holds another design")
        self.misbehave(reads={VERSION: 99})
        self.assert_fails("registers", "version 99.*different releases")
        self.misbehave(all_ones=True)
        self.assert_fails("registers", "does not answer: reads give all ones")
        self.misbehave(reads={MAC_VERSION: 0})
        self.assert_fails("registers", "no OpenNIC MAC.*shell=none")
        self.assertEqual(self.second_cards_writes(), before)

    def test_a_card_that_hangs_fails_at_its_deadline(self) -> None:
        self.misbehave(reads={MAC_TX_CONFIG: 0, SHELL_STATUS: 0})
        self.assert_fails("registers", "MAC was still in reset after 50 ms", "timeout_ms=50")
        self.misbehave(reads={COMMAND_STATUS: 1})
        self.assert_fails("registers", "still busy.*a clock is missing", "timeout_ms=50")

    def test_a_card_that_takes_no_write_fails_the_registers(self) -> None:
        self.misbehave(deaf=True)
        self.assert_fails("registers", "writes do not reach the engine")

    def test_a_card_that_is_no_bus_master_fails_the_dma(self) -> None:
        self.misbehave(no_dma=True)
        self.assert_fails("dma", "bus mastering is off", wait=2)

    def test_a_link_that_is_down_fails_the_last_step(self) -> None:
        self.misbehave(reads={MAC_RX_STATUS: 0})
        self.assert_fails("link", "the link is down.*no cable", wait=10)
