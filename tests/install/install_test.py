"""Installs Skerry, and uses the installed tree as a project without Bazel would."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

# It needs the device library, and the compiler's own for the division.
FIRMWARE = r"""
#include <skerry/firmware.h>

uint64_t divide(uint64_t dividend, uint64_t divisor) {
  skerry_print("dividing by %u\n", (unsigned)divisor);
  return dividend / divisor;
}
"""
CALLER = r"""
#include <iostream>

#include "driver/skerry.h"

int main() {
  auto device = skerry::Device::Open("skerry0").value();
  auto program = skerry::Program::Load(device, "program.elf").value();
  const auto quotient = program.Call("divide", {91'000'000'000, 7}, std::chrono::minutes{2});
  std::cout << quotient.value() << '\n';
}
"""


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

    def test_firmware_builds_by_the_documented_command_and_runs(self):
        page = Path("docs/firmware.md").read_text()
        command = re.findall(r"^```\w*\n(riscv64-unknown-elf-gcc .*?)^```", page, re.M | re.S)[0]
        (self.folder / "program.c").write_text(FIRMWARE)
        environment = os.environ | {"PREFIX": str(self.prefix)}
        self.output_of(run("sh", "-ec", command, cwd=self.folder, env=environment))
        (self.folder / "caller.cc").write_text(CALLER)
        self.compile("caller.cc", *self.pkg_config("--cflags", "--libs", "skerry"))
        called = run(self.prefix / "bin/skerry", "run", "--", "./a.out", cwd=self.folder)
        self.assertEqual(self.output_of(called), "dividing by 7\n13000000000\n")

    def test_an_algorithm_builds_by_the_documented_command_within_its_limits(self):
        page = Path("docs/congestion-programs.md").read_text()
        source, command = re.findall(r"^```\w+\n(.*?)^```", page, re.M | re.S)[:2]
        environment = os.environ | {"PREFIX": str(self.prefix)}

        def build(parameters=1, counters=1, more=""):
            lines = [source, more]
            lines += [f'SKERRY_CC_PARAMETER(p{i}, 0, 0, 1, "");' for i in range(1, parameters)]
            lines += [f'SKERRY_CC_COUNTER(c{i}, "");' for i in range(1, counters)]
            (self.folder / "halve.c").write_text("\n".join(lines))
            return run("sh", "-ec", command, cwd=self.folder, env=environment)

        self.output_of(build(parameters=38, counters=63))
        for result, cause in [
            (build(parameters=39), "at most 38 parameters"),
            (build(counters=64), "at most 63 counters"),
            (build(more="char table[4096];"), "more data than a slot holds"),
            (build(more='SKERRY_CC_PARAMETER(gain, 5, 1, 4, "");'), "the default of gain"),
        ]:
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(cause, result.stderr)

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
