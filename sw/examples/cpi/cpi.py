"""Prints the cores' cycles per instruction: tools/bazel run //sw/examples/cpi

One ELF file runs on a simulated core, which gives the cycles, and under qemu-riscv32, which gives
the instructions. The two must agree on each checksum.
"""

import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ELF = Path("sw/examples/cpi/workloads.elf")
TIMER = "sw/examples/cpi/time_workloads"
# As run_workload numbers them. The first is the cost of measuring, which is taken off the others.
WORKLOADS = ["nothing", "crc32", "quicksort", "matrix_product"]
ENTRY_OFFSET = 24


def output_of(*command: str | Path) -> bytes:
    return subprocess.check_output(command, timeout=600)


def write_linux_program(path: Path) -> None:
    """The same file, but for its entry point."""
    symbols = output_of("riscv64-unknown-elf-nm", ELF)
    content = bytearray(ELF.read_bytes())
    entry = int(re.findall(rb"(\w+) T linux_start", symbols)[0], 16)
    struct.pack_into("<I", content, ENTRY_OFFSET, entry)
    path.write_bytes(content)
    path.chmod(0o700)


def run_under_qemu(number: int) -> tuple[int, int]:
    """Gives the instructions and the checksum."""
    with tempfile.TemporaryDirectory() as folder:
        program, log = Path(folder, "program"), Path(folder, "log")
        write_linux_program(program)
        tracing = ["-singlestep", "-d", "exec,nochain", "-D", str(log)]
        checksum = output_of("qemu-riscv32", *tracing, program, *["-"] * number)
        return log.read_text().count("Trace "), int.from_bytes(checksum, "little")


def main() -> None:
    lines = output_of(TIMER, ELF, str(len(WORKLOADS))).splitlines()
    rows = []
    for number, (name, line) in enumerate(zip(WORKLOADS, lines, strict=True)):
        cycles, checksum = map(int, line.split())
        instructions, expected = run_under_qemu(number)
        if checksum != expected:
            sys.exit(f"{name}: the core gives {checksum:#x}, and QEMU {expected:#x}")
        rows.append((name, instructions, cycles))

    _, extra_instructions, extra_cycles = rows[0]
    print(f"{'workload':16}{'instructions':>14}{'cycles':>10}{'CPI':>7}")
    for name, instructions, cycles in rows[1:]:
        own_instructions, own_cycles = instructions - extra_instructions, cycles - extra_cycles
        print(f"{name:16}{own_instructions:14}{own_cycles:10}{own_cycles / own_instructions:7.2f}")


if __name__ == "__main__":
    main()
