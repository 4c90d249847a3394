"""Plants faults in a copy of the RTL, one at a time, and checks that a test catches each."""

import argparse
import dataclasses
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

from tools.faults import catalogue

TESTS_FAILED = 3  # Bazel's exit code. A build that fails has another.


def copy_tree(source: pathlib.Path, copy: pathlib.Path) -> None:
    shutil.copytree(
        source, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", "bazel-*", "__pycache__")
    )


def bazel(tree: pathlib.Path, *words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [tree / "tools/bazel", *words],
        cwd=tree,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )


def failing_case(tree: pathlib.Path, fault: catalogue.Fault, number: int) -> str | None:
    """Runs the fault's test with fault `number` on, up to its first failure."""
    run = bazel(
        tree,
        "test",
        fault.test,
        f"--test_filter={fault.cases}",
        f"--test_env={catalogue.SWITCH}={number}",
        "--test_env=GTEST_BREAK_ON_FAILURE=1",
    )
    if run.returncode == 0:
        return None
    started = re.findall(r"^\[ RUN +\] (\S+)", run.stdout, re.MULTILINE)
    if run.returncode != TESTS_FAILED or not started:
        sys.exit(f"{run.stdout}\n{fault.test} did not run.")
    return str(started[-1])


def survivors(tree: pathlib.Path, faults: list[catalogue.Fault]) -> int:
    count = 0
    for fault in faults:
        case = failing_case(tree, fault, fault.number)
        if case is None:
            verdict = f"SURVIVED {fault.test}"
        elif failing_case(tree, dataclasses.replace(fault, cases=case), 0):
            sys.exit(f"{case} fails without a fault.")
        else:
            verdict = f"caught by {case}"
        print(f"{fault.name:40} {verdict}", flush=True)
        count += case is None
    return count


def main() -> int:
    parser = argparse.ArgumentParser(prog="//tools/faults:plant", description=__doc__)
    parser.add_argument("names", nargs="*", help="of faults in faults.toml (default: all)")
    names = parser.parse_args().names
    root = pathlib.Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))
    faults = catalogue.read(root / "tools/faults/faults.toml")
    if unknown := set(names) - {fault.name for fault in faults}:
        parser.error(f"there is no fault named {min(unknown)}")
    try:
        files = catalogue.planted_files(root, faults)
    except ValueError as error:
        parser.error(str(error))

    chosen = [fault for fault in faults if fault.name in names or not names]
    with tempfile.TemporaryDirectory() as scratch:
        tree = pathlib.Path(scratch, "tree")
        copy_tree(root, tree)
        for file, source in files.items():
            (tree / file).write_text(source)
        try:
            survived = survivors(tree, chosen)
        finally:
            bazel(tree, "clean", "--expunge")
    print(f"{len(chosen) - survived} of {len(chosen)} faults were caught.")
    return 1 if survived else 0


if __name__ == "__main__":
    sys.exit(main())
