"""Writes the linker script with the ABI's addresses, or a C++ header that holds a program."""

import argparse
import re
from pathlib import Path

from hw.abi.description import camel, load


def linker_script(template: Path, description: Path) -> str:
    constants = {constant.name: constant.number for constant in load(description).constants}
    text = template.read_text(encoding="utf-8")
    return re.sub(r"@(\w+)@", lambda match: hex(constants[match[1]]), text)


def header(program: Path) -> str:
    data = program.read_bytes()
    return f"""#pragma once

#include <cstddef>
#include <span>

namespace skerry::firmware {{

inline std::span<const std::byte> {camel(program.stem)}() {{
  static constexpr unsigned char kFile[] = {{{",".join(map(str, data))}}};
  return std::as_bytes(std::span(kFile));
}}

}}  // namespace skerry::firmware
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the script's template, or an ELF file")
    parser.add_argument("output", type=Path)
    parser.add_argument("--abi", type=Path, help="the description that fills the template")
    args = parser.parse_args()
    text = linker_script(args.source, args.abi) if args.abi else header(args.source)
    args.output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
