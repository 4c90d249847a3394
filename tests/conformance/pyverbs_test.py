"""rdma-core's own test suite, as Debian ships it."""

import gzip
import json
import os
import re
import tomllib
import unittest
from pathlib import Path

from tests.conformance.fabric_case import FabricCase

HERE = Path("tests/conformance").absolute()
SUITE = Path("/usr/share/doc/rdma-core/tests")
DEBIAN_PYTHON = "/usr/bin/python3"
# One vendor's files, and those for the connection manager, which run apart.
LEFT_OUT = re.compile("mlx5|efa|rdmacm")
TESTS_RUN = 161
RDMA_CM_TESTS = 10
SOFT_ROCE_PASSES = 86


class PyverbsTest(FabricCase):
    def unpack_suite(self):
        self.assertTrue(SUITE.is_dir(), f"{SUITE} is missing: tools/bazel installs it on Debian")
        folder = self.folder / "tests"
        folder.mkdir()
        for path in [*SUITE.glob("*.py"), *SUITE.glob("*.py.gz")]:
            text = path.read_bytes()
            if path.suffix == ".gz":
                text = gzip.decompress(text)
            (folder / path.name.removesuffix(".gz")).write_bytes(text)
        return folder

    def run_modules(self, folder, modules):
        report = self.folder / "report.json"
        command = (DEBIAN_PYTHON, "-I", "-X", "faulthandler", HERE / "pyverbs_runner.py")
        run = self.run_on_fabric(*command, folder, report, *modules)
        # The suite takes a child that crashes for one that has passed.
        self.assertNotIn("Fatal Python error", run.output)
        return run, json.loads(report.read_text())

    def test_rdma_cm(self):
        run, outcomes = self.run_modules(self.unpack_suite(), ["test_rdmacm"])
        self.assertEqual(list(outcomes.values()), ["passed"] * RDMA_CM_TESTS, run.output)
        for counter in ("cm_received", "rx_requests", "rx_read_responses", "rx_group_copies"):
            self.assertGreater(run.total(counter), 0, counter)

    def test_vendor_neutral_files(self):
        folder = self.unpack_suite()
        modules = sorted(p.stem for p in folder.glob("test_*.py") if not LEFT_OUT.search(p.name))
        run, outcomes = self.run_modules(folder, modules)
        passed, skipped, failed = (
            {name for name in outcomes if outcomes[name] == outcome}
            for outcome in ("passed", "skipped", "failed")
        )
        print(f"{len(passed)} passed, {len(skipped)} skipped, {len(failed)} failed")

        self.assertEqual(failed, set(), run.output)
        self.assertEqual(len(outcomes), TESTS_RUN)
        self.assertGreater(len(passed), SOFT_ROCE_PASSES)
        groups = tomllib.loads((HERE / "pyverbs_skips.toml").read_text())["skip"]
        self.assertTrue(all(group["reason"] for group in groups))
        groups = [group for group in groups if not (group.get("unless_root") and os.geteuid() == 0)]
        self.assertEqual(skipped, {name for group in groups for name in group["tests"]})
        for counter in (
            "rx_requests",
            "rx_read_responses",
            "rx_atomics",
            "rx_key_faults",
            "window_binds",
            "window_invalidations",
        ):
            self.assertGreater(run.total(counter), 0, counter)


if __name__ == "__main__":
    unittest.main()
