"""Runs tests on models that count their lines, and fails if under 95% of the RTL's were covered."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools.coverage.points import Line, covered_lines

GOAL = 0.95
# Between them these hold every module. The other tests would add time, and few lines.
TESTS = [
    "//tests/congestion:events_test",
    "//tests/congestion:wire_test",
    "//tests/cores:cores_test",
    "//tests/cosim:driver_test",
    "//tests/cosim:host_test",
    "//tests/cosim:protocol_test",
    "//tests/cosim:service_test",
    "//tests/raw:raw_test",
    "//tests/shell:box_test",
    "//tests/throttle:throttle_test",
]
OPTIONS = ["--define=rtl_coverage=1"]


def bazel(*words: str) -> str:
    run = subprocess.run(["tools/bazel", *words], stdout=subprocess.PIPE, text=True, check=False)
    if run.returncode != 0:
        sys.exit(f"{run.stdout}tools/bazel {words[0]} failed.")
    return run.stdout


def run_tests(patterns: list[str]) -> list[str]:
    """Returns the records of their points."""
    tests = bazel("query", f"kind(cc_test, tests({' + '.join(patterns)}))").split()
    bazel("test", *OPTIONS, *tests)
    folders = [Path("bazel-testlogs", *test.removeprefix("//").split(":")) for test in tests]
    files = [file for folder in folders for file in folder.rglob("*.points")]
    return [record for file in files for record in file.read_text().split("\n")]


def is_design(line: Line) -> bool:
    """Leaves out the harnesses of block tests."""
    return line.file.startswith("hw/") and not line.file.startswith(("hw/proofs", "hw/testing"))


def print_share(name: str, covered: list[bool]) -> float:
    share = sum(covered) / len(covered)
    print(f"{name:14} {sum(covered):5} of {len(covered):5} lines  {share:6.1%}")
    return share


def main() -> int:
    parser = argparse.ArgumentParser(prog="//tools/coverage", description=__doc__)
    parser.add_argument("tests", nargs="*", default=TESTS, help="targets, in place of the usual")
    parser.add_argument("--missed", action="store_true", help="list the lines that are not covered")
    args = parser.parse_args()
    os.chdir(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))

    measured = covered_lines(run_tests(args.tests))
    lines = {line: covered for line, covered in sorted(measured.items()) if is_design(line)}
    if not lines:
        sys.exit("None of these tests runs the RTL.")
    for line, covered in lines.items():
        if args.missed and not covered:
            text = Path(line.file).read_text().split("\n")[line.number - 1]
            print(f"{line.file}:{line.number}: {text.strip()}")
    for folder in sorted({Path(line.file).parent for line in lines}):
        print_share(
            str(folder), [lines[line] for line in lines if Path(line.file).parent == folder]
        )
    return 0 if print_share("all", list(lines.values())) >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
