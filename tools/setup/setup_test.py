"""Runs tools/bazel on a pretend machine: fake installers on PATH, a release page on loopback."""

import functools
import hashlib
import http.server
import lzma
import shutil
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

REAL_PROGRAMS = [
    "bash",
    "chmod",
    "cp",
    "curl",
    "dirname",
    "env",
    "flock",
    "mkdir",
    "mv",
    "readlink",
    "rm",
    "sed",
    "sha256sum",
]
KERNEL_PROGRAMS = ["find", "grep", "tail", "tr", "xz"]

LOG_CALL = '#!/bin/bash\necho "${0##*/} $*" >>"$HOME/calls"\n'
FAKE_CONDA = (
    LOG_CALL
    + """echo "solving, on standard output"
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/bin"
[[ ! -e $HOME/conda-fails ]] || exit 1
printf '#!/bin/bash\\nprintf "%%s\\\\n" "$@"\\n' >"$2/bin/bazel-real"
chmod +x "$2/bin/bazel-real"
"""
)
# Reports as installed every package but those that $HOME/missing lists.
FAKE_DPKG_QUERY = """#!/bin/bash
for package in "${@:4}"; do
  [[ " $(<"$HOME/missing") " == *" $package "* ]] || echo -n "<$package installed>"
done
"""
# Knows the kernel package only from lists of the caller's own, as on a machine that has none.
FAKE_APT_CACHE = """#!/bin/bash
[[ $* != *Dir::State::Lists* ]] || printf 'linux-image-amd64\\n  Depends: linux-image-9\\n'
"""
FAKE_DPKG_DEB = '#!/bin/bash\ncp -r "$HOME/package" "$3"\n'


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


class SetupTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a home ")))
        self.cache = self.home / ".cache/skerry"
        self.bin = self.home / "bin"
        self.release = self.home / "release"
        self.bin.mkdir()
        self.release.mkdir()
        for program in REAL_PROGRAMS:
            (self.bin / program).symlink_to(shutil.which(program))
        (self.home / "calls").touch()
        (self.home / "missing").touch()
        self.pyverbs_suite = self.home / "usr/share/doc/rdma-core/tests/run_tests.py"
        self.pyverbs_suite.parent.mkdir(parents=True)
        self.pyverbs_suite.touch()
        self.fake("dpkg-query", FAKE_DPKG_QUERY)
        self.fake("apt-get", LOG_CALL)
        self.fake("id", "#!/bin/bash\necho 0")
        self.fake("uname", "#!/bin/bash\necho x86_64")

        handler = functools.partial(QuietHandler, directory=self.release)
        self.server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.server.shutdown)

    def fake(self, name, script):
        (self.bin / name).write_text(script)
        (self.bin / name).chmod(0o755)

    def publish(self, checksum_of=FAKE_CONDA):
        (self.release / "micromamba-linux-64").write_text(FAKE_CONDA)
        checksum = hashlib.sha256(checksum_of.encode()).hexdigest()
        (self.release / "micromamba-linux-64.sha256").write_text(f"{checksum}\n")

    def bazel(self, *args):
        environment = {
            "DPKG_ROOT": str(self.home),
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "SKERRY_MICROMAMBA_RELEASE": f"http://127.0.0.1:{self.server.server_port}",
        }
        command = ["tools/bazel", *args]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=30, check=False
        )

    def calls(self):
        return (self.home / "calls").read_text().splitlines()

    def assert_runs_bazel(self):
        result = self.bazel("run", "two words")
        self.assertEqual(result.returncode, 0, result.stderr)
        # Nothing but Bazel writes to standard output, and arguments arrive whole.
        self.assertRegex(
            result.stdout, r"\A--output_user_root=.*\n--bazelrc=.*\nrun\ntwo words\n\Z"
        )
        return result.stderr

    def assert_fails(self, message):
        result = self.bazel("version")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, message)

    def assert_download_refused(self, message):
        self.assert_fails(message)
        self.assertEqual(self.calls(), [])
        self.assertEqual(list(self.cache.glob("micromamba*")), [])

    def test_downloads_micromamba_when_its_checksum_matches(self):
        self.publish()
        self.assertIn("downloading http://127.0.0.1", self.assert_runs_bazel())
        self.assertEqual((self.cache / "micromamba").read_text(), FAKE_CONDA)

    def test_takes_a_checksum_followed_by_a_file_name(self):
        self.publish()
        checksum = self.release / "micromamba-linux-64.sha256"
        checksum.write_text(checksum.read_text().strip() + "  micromamba-linux-64\n")
        self.assert_runs_bazel()

    def test_refuses_micromamba_with_another_checksum(self):
        self.publish(checksum_of="something else")
        self.assert_download_refused("has checksum [0-9a-f]{64}, but its makers publish")

    def test_refuses_micromamba_with_an_empty_checksum(self):
        self.publish()
        (self.release / "micromamba-linux-64.sha256").write_text("")
        self.assert_download_refused("but its makers publish ''")

    def test_refuses_micromamba_without_a_checksum_file(self):
        self.publish()
        (self.release / "micromamba-linux-64.sha256").unlink()
        self.assert_download_refused(r"could not download .*\.sha256\n")

    def test_reports_a_missing_micromamba(self):
        self.publish()
        (self.release / "micromamba-linux-64").unlink()
        self.assert_download_refused("could not download .*micromamba-linux-64\n")

    def test_prefers_micromamba_then_mamba_then_conda_from_path(self):
        for program in ("conda", "mamba", "micromamba"):
            self.fake(program, FAKE_CONDA)
            shutil.rmtree(self.cache, ignore_errors=True)
            self.assertRegex(self.assert_runs_bazel(), "installing from conda-forge.* bazel=7")
            self.assertRegex(
                self.calls()[-1], f"^{program} create .*--override-channels --channel conda-forge"
            )

    def test_is_silent_and_installs_nothing_the_second_time(self):
        self.fake("conda", FAKE_CONDA)
        self.assert_runs_bazel()
        self.assertEqual(self.assert_runs_bazel(), "")
        self.assertEqual(len(self.calls()), 1)

    def test_starts_a_failed_installation_again(self):
        self.fake("conda", FAKE_CONDA)
        (self.home / "conda-fails").touch()
        self.assert_fails("could not create")
        (self.home / "conda-fails").unlink()
        self.assert_runs_bazel()

    def test_installs_only_the_missing_debian_packages(self):
        self.fake("conda", FAKE_CONDA)
        (self.home / "missing").write_text("g++ tshark")
        self.assertIn("installing Debian packages: g++ tshark\n", self.assert_runs_bazel())
        self.assertRegex(self.calls()[0], "^apt-get update")
        self.assertRegex(self.calls()[1], r"^apt-get install .*=300 g\+\+ tshark$")

    def test_installs_pyverbs_again_where_dpkg_left_out_its_tests(self):
        self.fake("conda", FAKE_CONDA)
        self.pyverbs_suite.unlink()
        self.assert_runs_bazel()
        self.assertRegex(
            self.calls()[1],
            r"--reinstall .*--path-include=/usr/share/doc/rdma-core/\* .*=300 python3-pyverbs$",
        )

    def test_stops_when_a_debian_package_cannot_be_installed(self):
        self.fake("apt-get", "#!/bin/bash\nexit 100")
        (self.home / "missing").write_text("tshark")
        self.assert_fails("could not install: tshark")

    def test_uses_sudo_when_not_root(self):
        self.fake("conda", FAKE_CONDA)
        self.fake("id", "#!/bin/bash\necho 1000")
        self.fake("sudo", LOG_CALL)
        (self.home / "missing").write_text("tshark")
        self.assert_runs_bazel()
        self.assertRegex(self.calls()[1], "^sudo .*apt-get install .* tshark$")

    def test_says_what_to_install_when_there_is_no_sudo(self):
        self.fake("id", "#!/bin/bash\necho 1000")
        (self.home / "missing").write_text("tshark")
        self.assert_fails("as root, run: apt-get install tshark")

    def test_goes_on_where_there_is_no_dpkg(self):
        self.fake("conda", FAKE_CONDA)
        (self.bin / "dpkg-query").unlink()
        self.assertIn("this is not Debian", self.assert_runs_bazel())

    def offer_kernel(self):
        for program in KERNEL_PROGRAMS:
            (self.bin / program).symlink_to(shutil.which(program))
        self.fake("conda", FAKE_CONDA)
        self.fake("apt-cache", FAKE_APT_CACHE)
        self.fake("dpkg-deb", FAKE_DPKG_DEB)
        boot = self.home / "package/boot"
        boot.mkdir(parents=True)
        (boot / "vmlinuz-9").write_bytes(b"head" + lzma.compress(b"the kernel") + b"tail")
        for name in ["virtio_pci", "virtio_net", "crc32_generic", "ib_uverbs", "rdma_ucm", "a-b"]:
            (boot / f"{name}.ko").write_text("depends=\0")
        for name in ["vfio_iommu_type1", "vfio-pci", "9pnet_virtio", "9p"]:
            (boot / f"{name}.ko").write_text("depends=\0")
        (boot / "rdma_rxe.ko").write_text("\0depends=ib_uverbs,a_b\0")

    def test_fetches_the_guests_kernel_once_and_only_for_tests(self):
        self.offer_kernel()
        self.assert_runs_bazel()
        self.assertEqual(list(self.cache.glob("guest-kernel*")), [])

        self.assertIn("downloading Debian's kernel", self.bazel("test", "//...").stderr)
        self.assertRegex(self.calls()[-1], "^apt-get .* download linux-image-9$")
        [kernel] = self.cache.glob("guest-kernel*")
        self.assertEqual((kernel / "vmlinux").read_text(), "the kernel")
        order = (kernel / "modules/softroce").read_text().split()
        self.assertEqual(order[3:], ["ib_uverbs.ko", "rdma_ucm.ko", "a-b.ko", "rdma_rxe.ko"])
        self.assertEqual(self.bazel("test", "//...").stderr, "")

    def test_installs_clang_tidy_once_and_only_for_tests(self):
        self.offer_kernel()
        self.assert_runs_bazel()
        self.assertNotIn("clang", "".join(self.calls()))

        self.assertRegex(self.bazel("test", "//...").stderr, "/lint-.*: clang-tools=")
        self.bazel("test", "//...")
        [toolchain, lint] = [call for call in self.calls() if call.startswith("conda create")]
        self.assertRegex(toolchain, "/toolchain-.* bazel=")
        self.assertRegex(lint, "/lint-.* --channel conda-forge clang-tools=")

    def test_runs_the_tests_without_clang_tidy_and_tries_again_next_time(self):
        self.offer_kernel()
        self.assert_runs_bazel()
        (self.home / "conda-fails").touch()
        result = self.bazel("test", "//...")
        self.assertRegex(result.stderr, "could not create .*\n.*clang-tidy tests will fail")
        self.assertRegex(result.stdout, "\ntest\n//...\n$")
        (self.home / "conda-fails").unlink()
        self.assertRegex(self.bazel("test", "//...").stderr, "installing .*clang-tools=")

    def test_keeps_nothing_of_a_wrong_kernel_and_still_runs_bazel(self):
        self.offer_kernel()
        (self.home / "package/boot/a-b.ko").unlink()
        result = self.bazel("test", "//...")
        self.assertRegex(result.stderr, "has no module a_b\n.*soft-RoCE guest will fail")
        self.assertRegex(result.stdout, "\ntest\n//...\n$")
        self.assertEqual(list(self.cache.glob("guest-kernel*")), [])


if __name__ == "__main__":
    unittest.main()
