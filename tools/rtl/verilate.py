"""Runs Verilator and packs its many C++ files into the few that Bazel was promised.

Every translation unit parses the same large headers, so a few big units compile faster than many
small ones. Code that runs every cycle ("hot") is kept apart from start-up and tracing ("cold").
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Before each assertion, in every cycle, Verilator makes two calls that cost far more than the
# check. Skerry only ever switches all assertions together, which one load can tell.
ASSERTION_QUERY = re.compile(
    r"(vlSymsp->_vm_contextp__)->assertCtlGet\(\s*VerilatedAssertCtlQuery::ASSERT_CTL_(FAIL_)?ON,"
    r"\s*\d+,\s*\d+\)"
)
INPUT_LOGIC = re.compile(r"::evalIco\(bool firstIteration\) \{")
MODEL_END = re.compile(r"(?= delete vlSymsp;)")
PRELUDE = """#include "verilated.h"
namespace {
struct Assertions : VerilatedContext {
  static bool AreOn(const VerilatedContext* context) {
    return (context->*&Assertions::m_s).m_assertOn != 0;
  }
};
}
"""


def is_cold(source: Path) -> bool:
    return "__Slow" in source.name or "__Trace" in source.name


def balance(sources: list[Path], count: int) -> list[list[Path]]:
    """Deals the sources into `count` groups of about equal size."""
    groups: list[list[Path]] = [[] for _ in range(count)]
    for source in sorted(sources, key=lambda path: -path.stat().st_size):
        min(groups, key=lambda group: sum(path.stat().st_size for path in group)).append(source)
    return groups


def concatenate(sources: list[Path], output: Path) -> None:
    code = "".join(source.read_text() for source in sources)
    output.write_text(PRELUDE + ASSERTION_QUERY.sub(r"Assertions::AreOn(\1)", code))


def insert(code: str, place: re.Pattern[str], sources: list[Path], include: str = "") -> None:
    for source in sources:
        changed, found = place.subn(rf"\g<0> {code}", source.read_text())
        if found:
            source.write_text(include + changed)
            return
    sys.exit(f"This Verilator writes nothing like `{place.pattern}`.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--header", type=Path, required=True)
    parser.add_argument("--private-headers", type=Path, required=True)
    parser.add_argument("--cold", type=Path, required=True)
    parser.add_argument("--hot", type=Path, nargs="+", required=True)
    parser.add_argument("--inputs-change-before", metavar="CLOCK")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if subprocess.run([*args.command, "--Mdir", scratch], check=False).returncode != 0:
            return 1
        shutil.copy(folder / args.header.name, args.header)
        for header in folder.glob("*.h"):
            shutil.copy(header, args.private_headers)
        sources = sorted(folder.glob("*.cpp"))
        if args.inputs_change_before:
            # Spares the rising edge a second pass over the logic that hangs on the inputs.
            insert(f"if ({args.inputs_change_before}) return false;", INPUT_LOGIC, sources)
        if "--coverage-line" in args.command:
            include = '#include "tools/coverage/save.h"\n'
            insert("skerry::SaveCoverage(*contextp());", MODEL_END, sources, include)
        concatenate([source for source in sources if is_cold(source)], args.cold)
        hot = [source for source in sources if not is_cold(source)]
        for group, output in zip(balance(hot, len(args.hot)), args.hot, strict=True):
            concatenate(group, output)
    return 0


if __name__ == "__main__":
    sys.exit(main())
