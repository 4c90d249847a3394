"""Fails when a source file lies where no lint_package() reaches it."""

import os
import unittest
from pathlib import Path

from tools.lint.lint_files import UNLINTED_SUFFIXES, language_of

# The runfile is a link into the working tree.
ROOT = Path("WORKSPACE").resolve().parent


def working_tree():
    for folder, subfolders, names in os.walk(ROOT):
        # Hidden folders belong to tools, but for .ci, which the root package lints.
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if Path(folder, name).is_file())


class CoverageTest(unittest.TestCase):
    def test_every_package_ends_with_lint_package(self):
        builds = [file for file in working_tree() if file.name in ("BUILD", "BUILD.bazel")]
        self.assertIn(ROOT / "hw/testing/BUILD", builds)
        forgetful = [file for file in builds if not file.read_text().endswith("\nlint_package()\n")]
        self.assertEqual(forgetful, [])

    def test_every_source_below_the_root_is_in_a_package(self):
        strays = [
            file
            for file in working_tree()
            if file.parent != ROOT and (language_of(file) or file.suffix in UNLINTED_SUFFIXES)
            if not any((ROOT / up / "BUILD").exists() for up in file.relative_to(ROOT).parents[:-1])
        ]
        self.assertEqual(strays, [])


if __name__ == "__main__":
    unittest.main()
