"""Runs the prover on small harnesses that must pass, and on ones that must not."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

# It counts from 0 to 9 and wraps. From the unreachable 10 it would go on to 15.
COUNTER = """
module top #(parameter int Last = 9) (input logic clk_i, input logic go);
  logic [3:0] count_q = '0;
  logic loose_q;
  always_ff @(posedge clk_i) begin
    if (go) count_q <= count_q == Last ? '0 : count_q + 1'b1;
    loose_q <= loose_q;
  end
  always_comb begin %s end
endmodule
"""
STATELESS = """
module top (input logic [7:0] a, b);
  always_comb begin %s Equal_C : cover (a == b); end
endmodule
"""
BOUNDED = "Bounded_A : assert (count_q < 10);"
WRAPS = "Wraps_C : cover (count_q == 9);"
METHODS = ["--induction=0", "--induction=2"]


class ProveTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def prove(self, source, *options):
        (self.folder / "top.sv").write_text(source)
        command = [sys.executable, "-B", "-P", "tools/prove/prove.py", "--top=top", "--steps=16"]
        command += ["--yosys", os.environ["YOSYS"], "--abc", os.environ["ABC"]]
        return subprocess.run(
            [*command, *options, self.folder / "top.sv"],
            env=os.environ | {"PYTHONPATH": ".", "TEST_UNDECLARED_OUTPUTS_DIR": str(self.folder)},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def assert_refused(self, message, source, *options):
        result = self.prove(source, *options)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.returncode, 1)

    def test_proves_what_is_true_and_reaches_its_cover(self):
        for method in METHODS:
            result = self.prove(COUNTER % (BOUNDED + WRAPS), method)
            self.assertEqual(result.stdout, "proved   Bounded_A\nreached  Wraps_C in step 9\n")
            self.assertEqual(result.returncode, 0)

    def test_names_a_late_failure_and_leaves_its_waves(self):
        for method in METHODS:
            source = COUNTER % ("Any_A : assert (count_q < 12);" + BOUNDED + WRAPS)
            self.assert_refused("Bounded_A fails in step 10.", source, method, "--set=Last=10")
            self.assertIn("\nb1010 ", (self.folder / "failure.vcd").read_text())
            (self.folder / "failure.vcd").unlink()

    def test_a_register_without_an_initial_value_starts_with_any(self):
        source = COUNTER % ("Low_A : assert (!loose_q);" + WRAPS)
        self.assert_refused("Low_A fails in step 0.", source, "--induction=1")

    def test_induction_claims_nothing_that_lacks_a_lemma(self):
        source = COUNTER % ("Never_A : assert (count_q != 15);" + WRAPS)
        self.assert_refused("Never_A does not follow by induction", source, "--induction=2")

    def test_judges_a_harness_without_state(self):
        commutes = STATELESS % "Sum_A : assert (a + b == b + a);"
        self.assertEqual(self.prove(commutes, "--induction=1").returncode, 0)
        wraps = STATELESS % "Sum_A : assert (a + b >= a);"
        self.assert_refused("Sum_A fails in step 0.", wraps, "--induction=1")

    def test_refuses_a_proof_that_may_be_empty(self):
        self.assert_refused("needs an assertion, and a cover", COUNTER % BOUNDED)
        source = COUNTER % (BOUNDED + WRAPS + "Beyond_C : cover (count_q == 12);")
        self.assert_refused("No run of 16 steps reaches Beyond_C.", source)
        self.assert_refused("$assume", COUNTER % (BOUNDED + WRAPS + "assume (go);"))

    def test_leaves_out_only_an_assertion_that_exists(self):
        source = COUNTER % (BOUNDED + WRAPS + "False_A : assert (go);")
        self.assertEqual(self.prove(source, "--without=False_A").returncode, 0)
        self.assert_refused("0 files have an assertion named Gone_A", source, "--without=Gone_A")


if __name__ == "__main__":
    unittest.main()
