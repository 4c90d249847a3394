"""Checks that a design elaborates in Yosys, has no latch, and that every table becomes RAM."""

import sys
from collections import Counter

from tools.synth import yosys

# Wider than any pipeline stage, and narrower than one bit for each of 16,384 queue pairs.
MAX_REGISTER_BITS = 4096
# A RAM has one write port, so an array with more becomes flip-flops.
MAX_REGISTER_FILE_BITS = 1024
# Only LUT RAM reads without a clock, and its largest dual-port cell has this many words.
MAX_UNREGISTERED_WORDS = 256


def table_faults(name: str, parameters: dict[str, str]) -> set[str]:
    words, width, writers = (int(parameters[key], 2) for key in ("SIZE", "WIDTH", "WR_PORTS"))
    table = f"{name} ({words} x {width} bits)"
    if writers > 1 and words * width > MAX_REGISTER_FILE_BITS:
        return {f"{table} has {writers} write ports"}
    if writers and words > MAX_UNREGISTERED_WORDS and "0" in parameters["RD_CLK_ENABLE"]:
        return {f"{table} has a read that is not registered"}
    return set()


def faults(module: yosys.Json) -> list[str]:
    names = yosys.net_names(module)
    found: set[str] = set()
    register_bits: Counter[str] = Counter()
    for name, cell in module["cells"].items():
        outputs = [names.get(bit, name) for bit in cell["connections"].get("Q", [])]
        if "latch" in cell["type"]:
            found |= {f"{output} is a latch" for output in outputs}
        elif cell["type"] == "$mem_v2":
            found |= table_faults(name, cell["parameters"])
        else:
            register_bits.update(outputs)
    found |= {
        f"{name} is a table of {bits} flip-flops"
        for name, bits in register_bits.items()
        if bits > MAX_REGISTER_BITS
    }
    return sorted(found)


def main() -> int:
    args = yosys.design_parser(__doc__).parse_args()
    # The least that infers each RAM with its read register. Choosing its cells takes minutes more.
    commands = ["opt_clean", "opt_expr", "opt_dff -nosdff", "opt_clean"]
    # Byte enables arrive as ports of their own, all with one address.
    commands += ["opt_merge", "memory_share -nosat -nowiden", "memory_dff", "memory_collect"]
    found = faults(yosys.run(args, [*yosys.read_design(args), *commands]))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
