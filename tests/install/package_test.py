"""Unpacks the .deb and the tarball, and uses them as an ordinary user without a clone would."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.daemon.jobs import AS_NOBODY, CAN_BECOME_NOBODY

DEB = Path(os.environ["DEB"]).absolute()
TARBALL = Path(os.environ["TARBALL"]).absolute()
SOURCES = ["sw/examples/write/write.cc", "tests/daemon/ring_of_writes.cc"]
CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.16)
project(outside CXX)
find_package(skerry 99 QUIET)
if(skerry_FOUND)
  message(FATAL_ERROR "skerry claims a later version")
endif()
find_package(skerry 0.1 REQUIRED)
add_executable(write write.cc)
target_link_libraries(write PRIVATE skerry::sim)
add_executable(ring_of_writes ring_of_writes.cc)
target_link_libraries(ring_of_writes PRIVATE skerry::driver)
"""


def output_of(*command, **options):
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=600, check=False, **options
    )
    assert result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
    return result.stdout


def files_under(prefix):
    return {
        str(path.relative_to(prefix)): path.read_bytes()
        for path in prefix.rglob("*")
        if path.is_file()
    }


class PackageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir="/tmp")))
        cls.root.chmod(0o755)
        output_of("dpkg-deb", "--extract", DEB, cls.root)
        output_of("tar", "-xpf", TARBALL, "-C", cls.root)
        cls.usr = cls.root / "usr"
        cls.unpacked = cls.root / TARBALL.name.removesuffix(".tar.gz")

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(dir=self.root)))
        self.home.chmod(0o777)

    def as_user(self, prefix, *command):
        environment = {"HOME": str(self.home), "PATH": f"{prefix}/bin:/usr/bin:/bin"}
        user = AS_NOBODY if CAN_BECOME_NOBODY else {}
        return output_of(*command, cwd=self.home, env=environment, **user)

    def test_the_user_is_not_root(self):
        if os.geteuid() == 0 and not CAN_BECOME_NOBODY:
            self.skipTest("this machine has no user but root")
        self.assertNotEqual(self.as_user(self.usr, "id", "-u"), "0\n")

    def test_the_demo_and_a_verbs_program_run(self):
        for prefix in [self.usr, self.unpacked]:
            with self.subTest(prefix):
                self.assertIn("WRITE", self.as_user(prefix, "skerry", "demo"))
                devices = self.as_user(prefix, "skerry", "run", "--", "ibv_devinfo")
                self.assertEqual(re.findall(r"hca_id:\s+(\w+)", devices), ["skerry0", "skerry1"])

    def test_a_cmake_project_links_the_driver_and_the_simulator(self):
        (self.home / "CMakeLists.txt").write_text(CMAKE_LISTS)
        for source in SOURCES:
            Path(shutil.copy(source, self.home)).chmod(0o644)
        self.as_user(self.usr, "cmake", "-S", ".", "-B", "build")
        self.assertIn(f"skerry_DIR:PATH={self.usr}/", self.read("build/CMakeCache.txt"))
        self.as_user(self.usr, "cmake", "--build", "build")
        self.assertIn("Hello over RoCEv2", self.as_user(self.usr, "build/write"))
        heard = self.as_user(self.usr, "skerry", "run", "--", "build/ring_of_writes")
        self.assertIn("127.77.0.2 heard skerry0", heard)
        self.assertNotIn("systemc", self.read("build/CMakeFiles/ring_of_writes.dir/link.txt"))

    def read(self, path):
        return (self.home / path).read_text()

    def test_both_hold_the_same_files_and_no_path_of_the_build(self):
        in_deb = files_under(self.usr)
        zsh = in_deb.pop("share/zsh/vendor-completions/_skerry")
        self.assertTrue(
            files_under(self.unpacked) == in_deb | {"share/zsh/site-functions/_skerry": zsh}
        )
        self.assertIn("share/bash-completion/completions/skerry", in_deb)
        for path, content in in_deb.items():
            for trace in [b"/execroot/", b"/skerry/toolchain-"]:
                self.assertFalse(trace in content, f"{path} has {trace}")

    def test_the_deb_has_the_programs_version_and_its_files_sums(self):
        version = output_of("dpkg-deb", "--field", DEB, "Version")
        self.assertEqual(self.as_user(self.usr, "skerry", "--version"), f"skerry {version}")
        sums = output_of("dpkg-deb", "--info", DEB, "md5sums")
        checked = output_of("md5sum", "--check", input=sums, cwd=self.root)
        self.assertEqual(len(checked.splitlines()), len(files_under(self.usr)))

    def test_the_deb_depends_on_the_owners_of_what_it_loads_and_links(self):
        names = set()
        for program in ["bin/skerry", "lib/libskerry_verbs.so"]:
            dynamic = output_of("readelf", "--dynamic", self.usr / program)
            names |= set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic))
        for file in self.usr.glob("lib/pkgconfig/*.pc"):
            linked = re.findall(r" -l(?!skerry)(\S+)", file.read_text())
            names |= {f"lib{name}.so" for name in linked}
        found = output_of("dpkg-query", "--search", *(f"*/*-linux-gnu/{name}" for name in names))
        owners = set(re.findall(r"^[^:]+", found, re.MULTILINE))

        depends = output_of("dpkg-deb", "--field", DEB, "Depends")
        declared = [entry.split()[0] for entry in depends.split(",")]
        self.assertCountEqual(declared, owners)
        listed = (self.unpacked / "share/doc/skerry/debian-packages.txt").read_text()
        self.assertEqual(listed.split(), declared)


if __name__ == "__main__":
    unittest.main()
