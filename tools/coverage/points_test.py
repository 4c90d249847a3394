"""Lines count as covered only where all that is on them ran."""

import unittest

from tools.coverage.points import covered_lines


def record(line, kind, count, lines=None, instance="top.a"):
    fields = {"f": "hw/a.sv", "l": line, "n": 5, "o": kind, "h": instance}
    fields |= {"S": lines} if lines else {}
    key = "".join(f"\x01{name}\x02{value}" for name, value in fields.items())
    return f"C '{key}' {count}"


def by_number(*records):
    return {line.number: covered for line, covered in covered_lines(records).items()}


class PointsTest(unittest.TestCase):
    def test_a_block_stands_for_all_its_lines(self):
        self.assertEqual(
            by_number("# A comment", record(3, "block", 7, "3-4,6"), record(9, "case", 0, "9-10")),
            {3: True, 4: True, 6: True, 9: False, 10: False},
        )

    def test_a_branch_needs_both_ways(self):
        taken = record(3, "if", 1, "3-4")
        self.assertEqual(by_number(taken, record(3, "else", 0)), {3: False, 4: True})
        self.assertEqual(by_number(taken, record(3, "else", 2)), {3: True, 4: True})

    def test_a_hit_in_any_instance_counts(self):
        missed = [record(3, "block", 0, instance=name) for name in "abcdefgh"]
        self.assertEqual(by_number(*missed, record(3, "block", 1)), {3: True})


if __name__ == "__main__":
    unittest.main()
