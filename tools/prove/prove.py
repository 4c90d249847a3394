"""Proves a harness's assertions for runs of any length, and finds a run to each of its covers."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from tools.prove.graph import Graph
from tools.prove.model import Model, ProofError, run

ASSERTED = re.compile(r"Output +(\d+) .*was asserted in frame +(\d+)")
# A proof that has failed looks this long for a run that shows why.
EXPLANATION_SECONDS = 30


class Prover:
    """Puts questions about a model to ABC, through the file question.aig."""

    def __init__(self, abc: Path, folder: Path, model: Model, steps: int) -> None:
        self._abc, self._folder, self._model, self._steps = abc, folder, model, steps
        self._question = folder / "question.aig"
        self._names = list(model.assertions)

    def prove_by_pdr(self) -> None:
        self._expect(self._refute(self._names, "pdr"), "Property proved")

    def prove_by_induction(self, depth: int) -> None:
        """Nothing fails in the first `depth` steps, or after so many good ones from any state."""
        log = self._refute(self._names, f"bmc3 -c -F {depth}")
        self._expect(log, f"No output asserted in {depth} frames")
        if not self._model.graph.latches:
            return

        self._model.graph.write(self._question, list(self._model.assertions.values()))
        self._ask(f"frames -F {depth + 1}; comb; write_aiger unrolled.aig")
        unrolled, last = Graph(self._folder / "unrolled.aig"), depth * len(self._names)
        outputs = unrolled.outputs
        unrolled.write(self._question, outputs[last : last + len(self._names)], outputs[:last])
        log = self._ask("fold; addflop; bmc3 -c -F 1")
        if failure := ASSERTED.search(log):
            name = self._names[int(failure[1])]
            self._refute([name], f"bmc3 -g -F {self._steps} -T {EXPLANATION_SECONDS}")
            raise ProofError(
                f"{name} does not follow by induction. A run that fails it was not found:"
                " there is a longer one, or another assertion fails first, or a lemma is missing."
            )
        self._expect(log, "No output asserted in 1 frames")

    def reach_covers(self) -> dict[str, int]:
        """Returns the first step in which each cover can hold."""
        names = list(self._model.covers)
        self._model.graph.write(self._question, list(self._model.covers.values()))
        # ABC can crash with -a alone.
        log = self._ask_of_runs(f"bmc3 -g -a -x -F {self._steps}")
        reached = {names[int(output)]: int(step) for output, step in ASSERTED.findall(log)}
        if missed := [name for name in names if name not in reached]:
            raise ProofError(f"No run of {self._steps} steps reaches {', '.join(missed)}.")
        return reached

    def _ask(self, commands: str) -> str:
        script = f"read {self._question.name}; {commands}"
        return run([str(self._abc), "-s", "-c", script], self._folder)

    def _ask_of_runs(self, commands: str) -> str:
        # The engines refuse a circuit without a register.
        return self._ask(commands if self._model.graph.latches else f"addflop; {commands}")

    def _refute(self, names: list[str], engine: str) -> str:
        """Raises if the engine finds a run that fails one of the assertions. Returns its log."""
        self._model.graph.write(self._question, [self._model.assertions[name] for name in names])
        log = self._ask_of_runs(f"{engine}; write_cex -a failure.aiw")
        if failure := ASSERTED.search(log):
            message = f"{names[int(failure[1])]} fails in step {failure[2]}."
            if outputs := os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR"):
                self._model.write_waves(self._folder / "failure.aiw", Path(outputs, "failure.vcd"))
                message += " The run is in test.outputs/failure.vcd."
            raise ProofError(message)
        return log

    @staticmethod
    def _expect(log: str, conclusion: str) -> None:
        if conclusion not in log:
            raise ProofError(f"{log}\nABC came to no conclusion.")


def copy_sources(sources: list[Path], without: list[str], folder: Path) -> list[str]:
    """Copies the sources less some assertions, since Yosys reads either all of them or none."""
    texts = {source.name: source.read_text() for source in sources}
    for label in without:
        statement = re.compile(rf"\b{label} *: *assert\b[^;]*;")
        holders = [name for name, text in texts.items() if statement.search(text)]
        if len(holders) != 1:
            raise ProofError(f"{len(holders)} files have an assertion named {label}.")
        texts[holders[0]] = statement.sub(";", texts[holders[0]])
    for name, text in texts.items():
        (folder / name).write_text(text)
    return list(texts)


def prove(args: argparse.Namespace, folder: Path) -> None:
    design = ["--top", args.top, *(f"-G {parameter}" for parameter in args.set)]
    design += copy_sources(args.sources, args.without, folder)
    model = Model(args.yosys.absolute(), folder, design)
    if not model.assertions or not model.covers:
        raise ProofError(f"{args.top} needs an assertion, and a cover to show that it matters.")

    prover = Prover(args.abc.absolute(), folder, model, args.steps)
    if args.induction:
        prover.prove_by_induction(args.induction)
    else:
        prover.prove_by_pdr()
    for name in model.assertions:
        print(f"proved   {name}")
    for name, step in sorted(prover.reach_covers().items()):
        print(f"reached  {name} in step {step}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yosys", type=Path, required=True)
    parser.add_argument("--abc", type=Path, required=True)
    parser.add_argument("--top", required=True, help="the harness")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--induction", type=int, default=0, help="its depth; 0 uses PDR")
    parser.add_argument("--steps", type=int, required=True, help="how far to search for a run")
    parser.add_argument("--without", action="append", default=[], metavar="LABEL")
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder:
            prove(args, Path(folder))
    except ProofError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
