"""Every test that the manual names for a known fault exists."""

import re
import unittest
from pathlib import Path


class KnownFaultsTest(unittest.TestCase):
    def test_every_row_names_tests_that_exist(self):
        sources = "".join(path.read_text() for path in Path("tests").rglob("*.cc"))
        defined = {".".join(name) for name in re.findall(r"TEST_F\((\w+),\s+(\w+)\)", sources)}
        section = Path("docs/testing.md").read_text().split("## Known faults")[1]
        rows = [
            row
            for table in re.findall(r"\|---\|---\|\n((?:\|.*\n)+)", section)
            for row in table.splitlines()
        ]

        self.assertGreater(len(rows), 40)
        for row in rows:
            named = set(re.findall(r"`([^`]+)`", row.split("|")[2]))
            self.assertTrue(named, row)
            self.assertEqual(named - defined, set())


if __name__ == "__main__":
    unittest.main()
