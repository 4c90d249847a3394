"""Runs both Yosys scripts on small designs whose size and faults are known."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tools.synth.netlist import Netlist

KNOWN = """
module store #(parameter int Words = 2, Width = 1) (
  input logic clk, input logic [$clog2(Words)-1:0] wa, ra, input logic [Width-1:0] d,
  output logic [Width-1:0] q);
  logic [Width-1:0] words[Words];
  always_ff @(posedge clk) begin words[wa] <= d; q <= words[ra]; end
endmodule
module parity (input logic clk, input logic [5:0] d, output logic q);
  logic odd_q;
  always_ff @(posedge clk) odd_q <= ^d;
  assign q = odd_q;
endmodule
module top #(parameter int NumQps = 2) (
  input logic clk, input logic [$clog2(NumQps)-1:0] wa, ra, input logic [35:0] d,
  input logic [63:0] a, b, output logic [35:0] big, output logic [6:0] little,
  output logic odd, output logic [63:0] sum);
  store #(NumQps, 36) u_big (.clk, .wa, .ra, .d, .q(big));
  store #(64, 7) u_little (.clk, .wa(wa[5:0]), .ra(ra[5:0]), .d(d[6:0]), .q(little));
  parity u_parity (.clk, .d(d[5:0]), .q(odd));
  always_ff @(posedge clk) sum <= a + b;
endmodule
"""
# 36 inputs need two levels. Eight fit in one, with four LUTs where two levels take two.
DEEP = """
module top (input logic clk, input logic [35:0] wide, input logic [7:0] narrow,
            output logic wide_q, narrow_q);
  always_ff @(posedge clk) begin wide_q <= &wide; narrow_q <= ^narrow; end
endmodule
"""
ONE_ADDRESS = """
module top (input logic clk, write, input logic [13:0] a, input logic [8:0] d,
            output logic [8:0] q);
  logic [8:0] entries[16384];
  always_ff @(posedge clk) begin q <= write ? d : entries[a]; if (write) entries[a] <= d; end
endmodule
"""
FAULTY = """
module top (input logic clk, rst, open, input logic [9:0] a, b, c, input logic [7:0] d,
            output logic [7:0] held, p, q);
  logic [7:0] many_writers[1024], unregistered[1024];
  logic [1023:0][7:0] flat;
  always_latch if (open) held = d;
  always_ff @(posedge clk) begin
    many_writers[a] <= d; many_writers[b] <= ~d; many_writers[c] <= d + 8'd1;
    unregistered[a] <= d;
    flat <= rst ? '0 : {flat[1022:0], d};
  end
  assign p = many_writers[a] ^ unregistered[b];
  assign q = flat[1023];
endmodule
"""


class ScriptsTest(unittest.TestCase):
    def run_script(self, script, design, *args):
        source = Path(self.enterContext(tempfile.TemporaryDirectory()), "top.sv")
        source.write_text(design)
        command = [sys.executable, "-m", f"tools.synth.{script}", "--design=top", *args]
        command += [f"--yosys={os.environ['YOSYS']}", f"--source={source}"]
        return subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)

    def test_counts_a_known_design(self):
        result = self.run_script("synth", KNOWN, "--json", "--qps=2048")
        # A LUT for each bit of the sum, one for parity, and eight for a RAM64M8. The adder is a
        # LUT and a carry chain.
        expected = {"luts": 64 + 1 + 8, "ram_luts": 8, "registers": 64 + 1 + 7, "dsps": 0}
        expected |= {"ram_bytes": 2 * 4608 + 8 * 8, "lut_levels": 2}
        self.assertEqual(json.loads(result.stdout or "null"), expected, result.stderr)

    def test_a_deep_table_with_one_address_is_block_ram(self):
        result = self.run_script("synth", ONE_ADDRESS, "--json")
        self.assertEqual(json.loads(result.stdout or "{}").get("ram_luts"), 0, result.stderr)

    def test_reports_one_block_with_the_ends_of_its_paths(self):
        result = self.run_script("synth", KNOWN, "--top=parity")
        self.assertRegex(result.stdout, r"1  d -> odd_q\n +LUT6\n")
        self.assertIn("1 LUTs, 1 registers, 0 bytes of RAM, 1 LUT levels", result.stdout)

    def test_maps_for_the_fewest_levels(self):
        result = self.run_script("synth", DEEP)
        self.assertIn("2  wide -> wide_q", result.stdout)
        self.assertIn("2  narrow -> narrow_q", result.stdout)

    def test_can_give_each_path_its_least_depth(self):
        result = self.run_script("synth", DEEP, "--least")
        self.assertIn("1  narrow -> narrow_q", result.stdout)

    def test_names_a_bad_option(self):
        result = self.run_script("synth", KNOWN, "--qps=1000")
        self.assertEqual(result.returncode, 2)
        self.assertIn("'1000' is not a power of two", result.stderr)

    def test_a_sound_design_is_synthesizable(self):
        result = self.run_script("synthesizable", KNOWN, "--qps=16384")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_finds_a_latch_and_tables_outside_ram(self):
        result = self.run_script("synthesizable", FAULTY)
        self.assertEqual(result.returncode, 1)
        expected = [
            "flat is a table of 8192 flip-flops",
            "held is a latch",
            "many_writers (1024 x 8 bits) has 3 write ports",
            "unregistered (1024 x 8 bits) has a read that is not registered",
        ]
        self.assertEqual(result.stderr.splitlines(), expected)

    def test_shows_why_a_design_does_not_elaborate(self):
        result = self.run_script("synthesizable", "module top; absent u(); endmodule")
        self.assertEqual(result.returncode, 1)
        self.assertIn("unknown module 'absent'", result.stderr)


def cell(kind, output, **inputs):
    pins = {pin: [bit] for pin, bit in inputs.items()}
    directions = dict.fromkeys(pins, "input") | {"O": "output"}
    return {"type": kind, "connections": pins | {"O": [output]}, "port_directions": directions}


class DepthTest(unittest.TestCase):
    def setUp(self):
        cells = [
            cell("FDRE", 2, D=2),
            cell("LUT6", 3, I0=2),
            cell("MUXF7", 4, I0=3),
            cell("CARRY4", 5, S=4, CI="0"),
            cell("CARRY4", 6, S=2, CI=5),
            cell("CARRY4", 7, S=6, CI="0"),  # A second chain.
            cell("RAM64M8", 8, ADDRA=7, ADDRH=2),
            cell("FDRE", 9, D=2, CE=8),
        ]
        nets = {"u_a.from_q": 2, "u_b.table": 8, "u_b.u_c.to_q": 9}
        self.netlist = Netlist(
            {
                "cells": {f"${index}": cell for index, cell in enumerate(cells)},
                "ports": {},
                "netnames": {
                    name: {"bits": [bit], "hide_name": 0, "attributes": {}}
                    for name, bit in nets.items()
                },
            }
        )

    def test_each_chain_and_lut_ram_read_is_one_level(self):
        path = self.netlist.worst_paths()[0]
        self.assertEqual((path.levels, path.start, path.end), (4, "u_a.from_q", "u_b.u_c.to_q"))
        self.assertEqual(path.cells, ("LUT6", "CARRY4", "CARRY4", "RAM64M8"))

    def test_logic_goes_with_the_instance_that_it_feeds(self):
        split = self.netlist.by_instance(depth=1)
        self.assertEqual({name: size["luts"] for name, size in split.items()}, {"u_a": 0, "u_b": 9})


if __name__ == "__main__":
    unittest.main()
