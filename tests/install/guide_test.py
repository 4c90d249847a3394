"""Follows docs/congestion-guide.md word for word, with an installed Skerry."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

PAGE = Path("docs/congestion-guide.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def figures_in(report):
    return {name: float(value) for name, value in re.findall(r"^  (\S+) +([\d.]+)", report, re.M)}


class GuideTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        prefix = self.folder / "prefix"
        subprocess.run([os.environ["INSTALL"], prefix], check=True, timeout=240)
        self.environment = os.environ | {
            "PREFIX": str(prefix),
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        }

    def shell(self, command, code=0):
        result = subprocess.run(
            ["sh", "-ec", command],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )
        self.assertEqual(result.returncode, code, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def curves_in(self, name):
        return len(ElementTree.parse(self.folder / name).findall("{*}polyline"))

    def test_it_leads_from_an_empty_folder_to_plots(self):
        (self.folder / "aimd.c").write_text(blocks("c")[0])
        (self.folder / "flows.csv").write_text(blocks("csv")[0])
        _, first, tuned, both = (self.shell(command) for command in blocks("sh"))

        self.assertEqual(figures_in(first).keys(), figures_in(blocks("text")[0]).keys())
        first, tuned = figures_in(first), figures_in(tuned)
        self.assertGreater(first["aimd.cuts"], 10)
        self.assertGreater(first["jain_index"], 0.9)
        self.assertGreater(tuned["utilisation"], first["utilisation"])
        self.assertGreater(tuned["rtt_mean_ns"], first["rtt_mean_ns"])
        self.assertEqual(self.curves_in("aimd.svg"), 3 + 1)
        self.assertGreater(figures_in(both)["aimd.cuts"], 0)
        self.assertGreater(figures_in(both)["dcqcn.cnps"], 0)
        self.assertEqual(self.curves_in("both.svg"), 2 + 1)

    def test_a_crash_fails_the_command_and_leads_to_its_line(self):
        source = blocks("c")[0].replace("++cuts;", "__builtin_trap();")
        line = source[: source.index("__builtin_trap")].count("\n") + 1
        (self.folder / "aimd.c").write_text(source)
        build, plot, *_ = blocks("sh")
        self.shell(build.replace("-O2", "-O2 -g"))
        address = re.findall(r"at (0x[0-9a-f]+)", self.shell(plot, code=1))[0]
        place = self.shell(f"riscv64-unknown-elf-addr2line -e aimd.elf {address}")
        self.assertIn(f"aimd.c:{line}", place)


if __name__ == "__main__":
    unittest.main()
