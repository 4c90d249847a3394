"""Tests the reading of callgrind's output."""

import unittest

from sim.profile import cost

PROFILE = """\
events: Ir
summary: 117
fn=outer(int)
0 10
cfn=inner
calls=2 0
0 100
0 7

fn=inner
0 100
totals: 117
"""


class CostTest(unittest.TestCase):
    def test_a_callee_is_not_charged_to_its_caller(self) -> None:
        costs = cost.instructions_by_function(PROFILE.splitlines())
        self.assertEqual(costs, {"outer(int)": 17, "inner": 100})

    def test_an_argument_does_not_make_a_function_verilated(self) -> None:
        self.assertTrue(cost.is_verilated("Vskerry_nic___024root___eval_nba(void*)"))
        self.assertFalse(cost.is_verilated("skerry::sim::Drive(Vskerry_nic&)"))


if __name__ == "__main__":
    unittest.main()
