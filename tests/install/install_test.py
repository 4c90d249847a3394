"""Installs Skerry, and uses the installed tree as a project without Bazel would."""

import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path


def run(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=240, check=False, **options
    )


def install(*args, caller="."):
    """Runs the installer as `bazel run` does when it is called from the given folder."""
    environment = os.environ | {"BUILD_WORKING_DIRECTORY": str(caller)}
    return run(os.environ["INSTALL"], *args, env=environment)


class InstallTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.prefix = self.folder / "prefix"
        self.output_of(install("prefix", caller=self.folder))

    def output_of(self, result):
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def pkg_config(self, *args):
        environment = os.environ | {"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        return shlex.split(self.output_of(run("pkg-config", *args, env=environment)))

    def compile(self, source, *flags):
        self.output_of(
            run("g++", "-std=c++20", "-Wall", "-Werror", source, *flags, cwd=self.folder)
        )

    def test_the_example_builds_and_runs_after_the_tree_has_moved(self):
        self.prefix = self.prefix.rename(self.folder / "moved")
        source = shutil.copy("sw/examples/write/write.cc", self.folder)
        self.compile(source, *self.pkg_config("--cflags", "--libs", "skerry-sim"))
        self.assertIn("Hello over RoCEv2", self.output_of(run(self.folder / "a.out")))

    def test_the_public_headers_need_no_private_one(self):
        headers = sorted((self.prefix / "include").rglob("*.h"))
        self.assertIn(self.prefix / "include/skerry/sim/nic/nic.h", headers)
        self.assertEqual([header for header in headers if "internal" in header.parts], [])
        (self.folder / "all.cc").write_text("".join(f'#include "{h}"\n' for h in headers))
        self.compile("all.cc", "-fsyntax-only", *self.pkg_config("--cflags", "skerry-sim"))

    def test_the_driver_links_whole_without_the_simulator(self):
        (self.folder / "main.cc").write_text("int main() {}\n")
        libraries = self.pkg_config("--libs", "skerry")
        self.assertNotIn("-lsystemc", libraries)
        self.compile("main.cc", "-Wl,--whole-archive", *libraries, "-Wl,--no-whole-archive")

    def test_the_program_runs_and_has_the_version_of_the_libraries(self):
        version = self.output_of(run(self.prefix / "bin/skerry", "--version"))
        self.assertEqual(version.split(), ["skerry", *self.pkg_config("--modversion", "skerry")])

    def test_run_finds_the_verbs_library_after_the_tree_has_moved(self):
        moved = self.prefix.rename(self.folder / "moved")
        maps = self.output_of(run(moved / "bin/skerry", "run", "--", "cat", "/proc/self/maps"))
        self.assertIn(str(moved.resolve() / "lib/libskerry_verbs.so"), maps)

    def test_installing_again_replaces_the_files(self):
        header = self.prefix / "include/skerry/driver/skerry.h"
        header.write_text("old")
        self.output_of(install(self.prefix))
        self.assertIn("#pragma once", header.read_text())

    def test_a_bad_prefix_is_named(self):
        for args, cause in [
            ([], "required: PREFIX"),
            ([""], "PREFIX is empty"),
            ([self.prefix / "bin/skerry"], "Not a directory"),
        ]:
            result = install(*args)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
