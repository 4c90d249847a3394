"""Uses what //hw:export writes as a flow without Bazel would. Vivado itself is stubbed."""

import fnmatch
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

EXPORT = Path(os.environ["EXPORT"]).absolute()
VERILATOR = Path(os.environ["VERILATOR"]).absolute()
STUBS = Path("tests/shell/vivado_stubs.tcl").absolute()


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=250, **options)


class ExportTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.folder = cls.scratch / "an export"
        cls.folder.mkdir()
        (cls.folder / "mine.txt").write_text("kept")
        environment = os.environ | {"BUILD_WORKING_DIRECTORY": str(cls.scratch)}
        run(EXPORT, cls.folder.name, env=environment, check=True)

    def sources(self, top):
        return (self.folder / f"{top}.f").read_text().splitlines()

    def module(self, name):
        (path,) = self.folder.glob(f"rtl/**/{name}.sv")
        return path.read_text()

    def vivado(self, variables, script, *arguments):
        script = self.folder / "opennic" / script
        return run("tclsh", STUBS, variables, script, *arguments, cwd=self.scratch)

    def calls(self, result, command):
        lines = [line.split("\t") for line in result.stdout.splitlines()]
        return [" ".join(words[1:]) for words in lines if words[0] == command]

    def test_verilator_takes_the_plugin_in_a_box_with_the_wrappers_ports(self):
        declarations = re.search(r"^\) \((.*?)^\);", self.module("skerry_box"), re.M | re.S)[1]
        (self.folder / "box.sv").write_text(
            f"module box #(parameter int MAX_PKT_LEN = 9600) ({declarations});\n"
            '`include "box_250mhz_address_map_inst.vh"\n'
            '`include "user_plugin_250mhz_inst.vh"\n'
            "endmodule\n"
        )
        flags = ["--lint-only", "-Wall", "-Wno-UNUSEDPARAM", "-Iopennic/box_250mhz"]
        files = ["-f", "skerry_box.f", "opennic/box_250mhz/box_250mhz_address_map.v", "box.sv"]

        result = run(VERILATOR, *flags, *files, cwd=self.folder)

        self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_engines_list_is_the_wrappers_without_the_shell(self):
        engine = [path for path in self.sources("skerry_box") if not path.startswith("rtl/shell/")]
        self.assertEqual(self.sources("skerry_nic"), engine)
        self.assertEqual(engine[0], "rtl/abi/abi_pkg.sv")
        self.assertEqual(engine[-1], "rtl/skerry_nic.sv")

    def test_other_files_stay_and_a_bad_folder_is_refused(self):
        self.assertEqual((self.folder / "mine.txt").read_text(), "kept")
        for folder, cause in [("", "is empty"), (self.folder / "mine.txt", "cannot write")]:
            result = run(EXPORT, folder)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)

    def test_the_out_of_context_script_reads_every_source_and_passes_its_options_on(self):
        result = self.vivado("SLACK 0.1", "out_of_context.tcl", "-qps", "16384")

        self.assertEqual(result.returncode, 0, result.stderr)
        expected = [f"-sv {self.folder.resolve() / path}" for path in self.sources("skerry_box")]
        self.assertEqual(self.calls(result, "read_verilog"), expected)
        self.assertIn("-generic NumQps=16384", self.calls(result, "synth_design")[0])
        self.assertEqual(len(self.calls(result, "route_design")), 1)

    def test_the_out_of_context_script_fails_for_bad_options_and_missed_timing(self):
        for arguments, cause in [
            (["-qps", "1000"], "power of two"),
            (["-colour", "red"], "cannot use"),
            (["-part"], "cannot use"),
            ([], "misses its timing by 0.25 ns"),
        ]:
            result = self.vivado("SLACK -0.25", "out_of_context.tcl", *arguments)
            self.assertEqual(result.returncode, 1)
            self.assertIn(cause, result.stderr.splitlines()[0])

    def test_the_plugins_script_checks_the_shells_options(self):
        def build(functions, ports, length):
            variables = f"use_phys_func {functions} num_cmac_port {ports} max_pkt_len {length}"
            return self.vivado(variables, "build_box_250mhz.tcl")

        result = build(0, 1, 9600)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(len(self.calls(result, "read_verilog")), len(self.sources("skerry_box")))
        self.assertNotIn("WARNING", result.stdout)
        self.assertIn("cannot use an MTU of 4096", build(0, 1, 1518).stdout)
        self.assertIn("-use_phys_func 0", build(1, 1, 9600).stderr.splitlines()[0])
        self.assertIn("-num_cmac_port 1", build(0, 2, 9600).stderr.splitlines()[0])

    def crossing_registers(self, module, prefix=""):
        """Those that sample another clock, by their names in Vivado."""
        own = {"synchronizer": "sampled_q", "crossing_fifo": "out_q"}.get(module)
        if own:
            self.assertIn(f"{own} <= ", self.module(module))
            yield f"{prefix}{own}_reg*"
        instance = r"^  (synchronizer|crossing_fifo|control_crossing)\b.* (u_\w+) \($"
        for child, name in re.findall(instance, self.module(module), re.M):
            yield from self.crossing_registers(child, f"{prefix}{name}/")

    def test_the_constraints_name_every_crossing_and_every_port(self):
        result = self.vivado("SLACK 0", "out_of_context.tcl")

        cells = " ".join(self.calls(result, "get_cells")).split()
        self.assertCountEqual(cells, self.crossing_registers("skerry_box"))
        ports = re.findall(
            r"^  (?:in|out)put .*?(\w+),?(?: +//.*)?$", self.module("skerry_box"), re.M
        )
        patterns = " ".join(self.calls(result, "get_ports")).split()
        named = [fnmatch.filter(ports, pattern) for pattern in patterns]
        self.assertNotIn([], named)
        self.assertEqual({port for matches in named for port in matches}, set(ports))


if __name__ == "__main__":
    unittest.main()
