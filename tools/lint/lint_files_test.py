"""Each linter is really run: a faulty file of every language fails, and a sound one passes."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOUND = {
    "a.cc": "int main() { return 0; }\n",
    "a.py": "def one() -> int:\n    return 1\n",
    "a_test.py": "def one():\n    return 1\n",
    "script": '#!/bin/sh\necho "$1"\n',
    "BUILD": 'exports_files(["a"])\n',
}
BADLY_LAID_OUT = {
    "b.h": ("int  x;\n", "clang-format"),
    "b.py": ("x   = 1\n", "ruff format"),
    "b.BUILD": ("exports_files( ['a'] )\n", "buildifier"),
}
FAULTY = {
    "c.py": ("import os\n", "ruff check"),
    "d.py": ("def one():\n    return 1\n", "mypy"),
    "script": ("#!/bin/sh\necho $1\n", "shellcheck"),
    "c.cpp": ("", "no linter reads"),
}


class LintFilesTest(unittest.TestCase):
    def setUp(self):
        # Below the working folder, where the linters find their settings.
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=".")))

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def lint(self, *args):
        command = [sys.executable, "tools/lint/lint_files.py", "--programs=../toolchain/bin", *args]
        return subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)

    def assert_complains(self, result, complaint):
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"(?m)^{complaint}")

    def test_sound_files_pass(self):
        result = self.lint(*(self.write(name, text) for name, text in SOUND.items()))
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_each_linter_finds_its_fault(self):
        cases = BADLY_LAID_OUT | FAULTY
        result = self.lint(*(self.write(name, text) for name, (text, _) in cases.items()))
        for _, complaint in cases.values():
            self.assert_complains(result, complaint)

    def test_a_source_in_no_target_fails(self):
        self.assert_complains(self.lint("--unbuilt=a.sv"), "a.sv is in the srcs of no target")

    def test_fix_mends_the_layout(self):
        files = [self.write(name, text) for name, (text, _) in BADLY_LAID_OUT.items()]
        self.assertEqual(self.lint("--fix", *files).returncode, 0)
        self.assertEqual(
            [file.read_text() for file in files], ["int x;\n", "x = 1\n", 'exports_files(["a"])\n']
        )


if __name__ == "__main__":
    unittest.main()
