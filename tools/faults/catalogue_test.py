"""The list of faults still fits the RTL, and planting changes nothing but its expressions."""

import pathlib
import unittest

from tools.faults import catalogue

SOURCE = "module m (\n  input a\n);\n  assign x = a && b;\n  assign y = a && b;\nendmodule\n"


def fault(good, after=""):
    return catalogue.Fault(7, "name", "m.sv", good, "a", "//:test", after=after)


class CatalogueTest(unittest.TestCase):
    def test_every_fault_has_its_place_and_every_folder_its_faults(self):
        faults = catalogue.read(pathlib.Path("tools/faults/faults.toml"))
        files = catalogue.planted_files(pathlib.Path(), faults)
        self.assertGreaterEqual(len(faults), 30)
        self.assertEqual(
            {pathlib.Path(file).parent for file in files},
            {file.parent for file in pathlib.Path("hw").rglob("*.sv")} - {pathlib.Path("hw/abi")},
        )

    def test_a_fault_is_a_choice_between_two_expressions(self):
        lines = catalogue.planted(SOURCE, [fault("a && b", after="y = ")]).splitlines()
        self.assertRegex(lines[3], r"int planted_fault = .*SKERRY_FAULT")
        self.assertEqual(
            lines[4:6],
            ["  assign x = a && b;", "  assign y = (planted_fault == 7 ? (a) : (a && b));"],
        )

    def test_a_fault_without_one_place_of_its_own_is_refused(self):
        for cause, faults in [
            ("0 times", [fault("a || b")]),
            ("2 times", [fault("a && b")]),
            ("overlaps", [fault("a && b", after="x = "), fault("b", after="x = a && ")]),
        ]:
            with self.assertRaisesRegex(ValueError, cause):
                catalogue.planted(SOURCE, faults)


if __name__ == "__main__":
    unittest.main()
