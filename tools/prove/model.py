"""Has Yosys turn a harness into an and-inverter graph, and a run of that into waves."""

import json
import subprocess
from pathlib import Path

from tools.prove.graph import Graph

DEADLINE_SECONDS = 600

# Time goes in steps, and a clock becomes a signal that is high in the steps where it has an edge.
CLOCKS_TO_ENABLES = r"""
module \$dff (CLK, D, Q);
  parameter WIDTH = 1, CLK_POLARITY = 1;
  input CLK;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;
  wire _TECHMAP_FAIL_ = !CLK_POLARITY;
  \$ff #(.WIDTH(WIDTH)) _TECHMAP_REPLACE_ (.D(CLK ? D : Q), .Q(Q));
endmodule
"""
# A cover is reached by the run that refutes its opposite.
COVERS_TO_ASSERTIONS = r"""
module \$cover (input A, input EN);
  \$assert _TECHMAP_REPLACE_ (.A(!A), .EN(EN));
endmodule
"""


class ProofError(Exception):
    pass


def run(command: list[str], folder: Path) -> str:
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=DEADLINE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ProofError(str(error)) from error
    if result.returncode != 0:
        outcome = f"{Path(command[0]).name} failed with status {result.returncode}."
        raise ProofError(f"{result.stdout[-4000:]}\n{outcome}")
    return result.stdout


class Model:
    def __init__(self, yosys: Path, folder: Path, design: list[str]) -> None:
        """`design` is the arguments of read_slang."""
        self._yosys, self._folder = yosys, folder
        (folder / "clocks.v").write_text(CLOCKS_TO_ENABLES)
        (folder / "covers.v").write_text(COVERS_TO_ASSERTIONS)
        # Nothing here may choose a value for what is undefined: registers and RAMs start with any,
        # and an X is a new input in every step. Assumptions are refused, as they can leave no run.
        self._run(
            f"read_slang {' '.join(design)}",
            "check -assert; memory_collect; memory_map; opt_clean",
            "async2sync; chformal -lower; dffunmap; opt_clean; techmap -map clocks.v",
            "select -assert-none t:$*dff* t:$*latch* t:$assume",
            "add -input clk_i 1; delete -input w:clk_i; connect -nounset -set clk_i 1'b1",
            "opt_expr -keepdc; opt_clean; setundef -anyseq; write_rtlil model.il",
            "select -write covers.txt t:$cover; techmap -map covers.v",
            "aigmap; techmap; setundef -anyseq; aigmap",
            "write_aiger -zinit -ywmap model.json model.aig",
        )
        self.graph = Graph(folder / "model.aig")
        self._names = json.loads((folder / "model.json").read_text())
        paths = self._names["asserts"]
        checks = dict(
            zip((path[-1].lstrip("\\") for path in paths), self.graph.outputs, strict=True)
        )
        covers = {
            line.split("/", 1)[1] for line in (folder / "covers.txt").read_text().splitlines()
        }
        # Each is a literal of the graph that is high when the assertion fails or the cover holds.
        self.assertions = {name: checks[name] for name in sorted(checks.keys() - covers)}
        self.covers = {name: checks[name] for name in sorted(covers)}

    def write_waves(self, counterexample: Path, waves: Path) -> None:
        """ABC's file has a line of the latches' first values, then one of inputs for each step."""
        steps = counterexample.read_text().split("#")[0].split()[1:]
        bits = [
            bit | {"width": 1, "init_only": kind == "inits"}
            for kind in ("inputs", "seqs", "inits")
            for bit in self._names[kind]
        ]
        witness = {
            "format": "Yosys Witness Trace",
            "clocks": [],
            "signals": bits,
            "steps": [
                {"bits": "".join(step[bit["input"]] for bit in bits)[::-1]} for step in steps
            ],
        }
        (self._folder / "run.yw").write_text(json.dumps(witness))
        self._run(f"read_rtlil model.il; sim -q -r run.yw -vcd {waves}")

    def _run(self, *commands: str) -> None:
        run([str(self._yosys), "-q", "-p", "; ".join(commands)], self._folder)
