"""Runs files of rdma-core's test suite, and writes each test's outcome as JSON.

Usage: pyverbs_runner.py SUITE_FOLDER REPORT MODULE...
"""

import importlib
import json
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path


def names_in(suite: unittest.TestSuite) -> Iterator[str]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from names_in(test)
        else:
            yield test.id()


def main(folder: str, report: str, *modules: str) -> None:
    # The suite is the package `tests`, and reads its own options from the command line.
    sys.path[:0] = [folder, str(Path(folder).parent)]
    sys.argv[1:] = []
    importlib.import_module("args_parser").parser.parse_args()

    suite = unittest.defaultTestLoader.loadTestsFromNames([f"tests.{name}" for name in modules])
    outcomes = dict.fromkeys(names_in(suite), "passed")
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    outcomes |= {test.id(): "skipped" for test, _ in result.skipped}
    outcomes |= {test.id(): "failed" for test, _ in result.failures + result.errors}
    # The suite skips at every other EOPNOTSUPP, but does not expect one for a work queue.
    refused = "Failed to create WQ. Errno: 95"
    outcomes |= {test.id(): "skipped" for test, trace in result.errors if refused in trace}
    short = {name.removeprefix("tests."): outcome for name, outcome in outcomes.items()}
    Path(report).write_text(json.dumps(short))


if __name__ == "__main__":
    main(*sys.argv[1:])
