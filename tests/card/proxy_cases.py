"""The proxy's stand-in for the IOMMU, against Linux's tables."""

from pathlib import Path

from tests.card.rig import CARD, GuestTest

PROGRAM = Path("tests/card/iommu_checks").absolute()


class Cases(GuestTest):
    def test_dma_faults_on_pages_that_vfio_has_withdrawn(self) -> None:
        self.guest.put(PROGRAM)
        earlier = len(self.fabric_log())

        outcome = self.guest.run("env", f"CARD=vfio:{CARD},timeout_ms=120000", PROGRAM.name)

        self.assertIn("[  PASSED  ] 1 test", outcome.stdout)
        log = self.fabric_log()[earlier:]
        self.assertRegex(log, "'card': refused a DMA write at 0x.*: the page is read-only")
        self.assertRegex(log, "'card': refused a DMA read at 0x.*: the page is not mapped")
