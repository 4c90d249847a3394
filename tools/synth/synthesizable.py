"""Checks that a design elaborates in Yosys, has no latch, and that every table becomes RAM."""

import sys
from collections import Counter

from tools.synth import yosys

# Wider than any pipeline stage, and narrower than one bit for each of 16,384 queue pairs.
MAX_REGISTER_BITS = 4096
# Flip-flops hold an array this shallow, or this small, as cheaply as RAM does.
MAX_FLIP_FLOP_WORDS = 4
MAX_FLIP_FLOP_BITS = 256


def faults(module: yosys.Json) -> list[str]:
    names = yosys.net_names(module)
    found = set()
    register_bits: Counter[str] = Counter()
    for name, cell in module["cells"].items():
        outputs = [names.get(bit, name) for bit in cell["connections"].get("Q", [])]
        if "latch" in cell["type"]:
            found |= {f"{output} is a latch" for output in outputs}
        elif cell["type"].startswith("$mem"):
            words, width, writers = (
                int(cell["parameters"][key], 2) for key in ("SIZE", "WIDTH", "WR_PORTS")
            )
            if writers and words > MAX_FLIP_FLOP_WORDS and words * width > MAX_FLIP_FLOP_BITS:
                found.add(f"{name} ({words} x {width} bits, {writers} write ports) fits no RAM")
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
    # The least that lets synthesis choose each RAM. A table that it cannot map stays a $mem cell.
    commands = ["opt -fast", "memory -nomap", f"{yosys.SYNTH} -run map_memory:map_ffram"]
    found = faults(yosys.run(args, [*yosys.read_design(args), *commands]))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
