"""`skerry devices`, on a tree that imitates /sys and /dev."""

import os
import resource
import unittest

from sw.cli.testing.command import CommandTest

CARD = "0000:03:00.0"
NOT_AS_ROOT = unittest.skipIf(os.getuid() == 0, "root may open and lock anything")


class DevicesTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment = os.environ | {"SKERRY_SOCKET": str(self.folder / "socket")}
        (self.folder / "dev/vfio").mkdir(parents=True)
        (self.folder / "dev/vfio/vfio").touch()
        (self.folder / "sys/bus/pci/devices").mkdir(parents=True)

    def plug(self, address, vendor=0x10EE, driver="vfio-pci", group="7"):
        function = self.folder / "sys/bus/pci/devices" / address
        function.mkdir()
        (function / "vendor").write_text(f"{vendor:#06x}\n")
        (function / "device").write_text("0x903f\n")
        if driver:
            (function / "driver").symlink_to(f"../../drivers/{driver}")
        if group:
            members = self.folder / "sys/kernel/iommu_groups" / group / "devices"
            members.mkdir(parents=True, exist_ok=True)
            (members / address).symlink_to(function)
            (function / "iommu_group").symlink_to(members.parent)
            (self.folder / "dev/vfio" / group).touch()

    def cards(self, *words, **options):
        words = ("devices", "--root", self.folder, *words)
        return self.skerry_json(*words, env=self.environment, **options)["cards"]

    def text(self):
        return self.skerry("devices", "--root", self.folder, env=self.environment).stdout

    def obstacles(self):
        (card,) = self.cards()
        found = {each["kind"]: each for each in card["problems"] if each["kind"] != "locked_memory"}
        self.assertEqual(card["can_open"], not found)
        return found

    def test_only_the_vendors_functions_are_cards(self):
        self.plug("0000:81:00.0", group="9")
        self.plug(CARD)
        self.plug("0000:01:00.0", vendor=0x1234, group="2")
        cards = self.cards()
        self.assertEqual([card["name"] for card in cards], [f"vfio:{CARD}", "vfio:0000:81:00.0"])
        del cards[0]["name"], cards[0]["problems"]
        self.assertEqual(
            cards[0],
            {"id": "10ee:903f", "driver": "vfio-pci", "iommu_group": "7", "can_open": True},
        )
        self.assertIn(f"vfio:{CARD}  10ee:903f  can be opened\n", self.text())
        for vendor in ["1234", "0x1234"]:
            (other,) = self.cards("--vendor", vendor)
            self.assertEqual(other["name"], "vfio:0000:01:00.0,vendor=0x1234")

    def test_a_host_without_cards_says_so(self):
        self.assertEqual(self.cards(), [])
        self.assertIn("No card of vendor 10ee", self.text())

    def test_all_that_is_missing_comes_in_the_order_of_mending(self):
        self.plug(CARD, driver="", group="")
        found = self.obstacles()
        self.assertEqual(list(found), ["no_iommu", "not_bound"])
        self.assertIn("intel_iommu=on", found["no_iommu"]["remedy"])
        self.assertNotIn("unbind", found["not_bound"]["remedy"])
        self.assertIn("cannot be opened\n  - the IOMMU is off\n    Turn on", self.text())

    def test_vfios_mode_without_an_iommu_is_no_iommu(self):
        self.plug(CARD)
        (self.folder / "sys/kernel/iommu_groups/7/name").write_text("vfio-noiommu\n")
        (self.folder / "dev/vfio/7").rename(self.folder / "dev/vfio/noiommu-7")
        self.assertEqual(list(self.obstacles()), ["no_iommu"])

    def test_another_driver_is_named_and_unbound(self):
        self.plug(CARD, driver="onic")
        found = self.obstacles()
        self.assertEqual(list(found), ["not_bound"])
        self.assertIn("but to onic", found["not_bound"]["what"])
        self.assertIn(f"/sys/bus/pci/devices/{CARD}/driver/unbind", found["not_bound"]["remedy"])

    def test_a_bridge_may_share_the_group_and_a_disk_may_not(self):
        self.plug(CARD)
        self.plug("0000:00:01.0", vendor=0x8086, driver="pcieport")
        self.assertEqual(self.obstacles(), {})
        self.plug("0000:04:00.0", vendor=0x144D, driver="nvme")
        self.assertRegex(self.obstacles()["shared_group"]["what"], "0000:04:00.0 .* nvme")

    def test_a_missing_device_file_is_named(self):
        self.plug(CARD)
        (self.folder / "dev/vfio/7").unlink()
        self.assertEqual(self.obstacles()["no_device_file"]["what"], "/dev/vfio/7 does not exist")

    @NOT_AS_ROOT
    def test_a_group_that_is_not_the_users_is_named(self):
        self.plug(CARD)
        (self.folder / "dev/vfio/7").chmod(0o400)
        self.assertIn("chown $USER /dev/vfio/7", self.obstacles()["no_permission"]["remedy"])

    @NOT_AS_ROOT
    def test_a_low_locked_memory_limit_is_a_problem_that_does_not_close_the_card(self):
        self.plug(CARD)
        (card,) = self.cards(
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))
        )
        self.assertTrue(card["can_open"])
        self.assertIn("locked-memory limit is 64 KiB", card["problems"][0]["what"])

    def test_wrong_arguments_are_named(self):
        self.assert_refused("nowhere/sys", "devices", "--root", "nowhere")
        for vendor in ["xilinx", "10ee0", "0x"]:
            self.assert_refused("--vendor must be", "devices", "--vendor", vendor)


if __name__ == "__main__":
    unittest.main()
