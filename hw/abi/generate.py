"""Writes the SystemVerilog package, the C++ header and the reference page from abi.toml."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from hw.abi.description import Description, Field, Layout, camel, load

NOTICE = "Generated from hw/abi/abi.toml. Do not edit."


def systemverilog(abi: Description) -> Iterator[str]:
    yield f"// {NOTICE}"
    yield "package abi_pkg;"
    yield "  // Some constants serve software alone."
    yield "  /* verilator lint_off UNUSEDPARAM */"
    for constant in abi.constants:
        yield f"  localparam int unsigned {camel(constant.name)} = 32'd{constant.number};"
    for register in abi.registers:
        yield f"  localparam logic [11:0] Reg{camel(register.name)} = 12'h{register.offset:03x};"
        yield f"  localparam int unsigned Reg{camel(register.name)}Words = {register.words};"
    yield f"  localparam int unsigned NumCounters = {len(abi.counters)};"
    yield "  /* verilator lint_on UNUSEDPARAM */"
    for enum in abi.enums:
        yield f"  typedef enum logic [{enum.bits - 1}:0] {{"
        yield ",\n".join(
            f"    {camel(enum.name)}{camel(value.name)} = {enum.bits}'d{value.number}"
            for value in enum.values
        )
        yield f"  }} {enum.name}_e;"
    for layout in abi.layouts:
        yield "  typedef struct packed {"
        for field in reversed(layout.fields):
            vector = "logic" if field.bits == 1 else f"logic [{field.bits - 1}:0]"
            shape = f"{field.enum}_e" if field.enum else vector
            yield f"    {shape} {field.name or f'reserved_{field.offset}'};"
        yield f"  }} {layout.name}_t;"
    yield "  // Bit n adds one to counter n."
    yield "  typedef struct packed {"
    for counter in reversed(abi.counters):
        yield f"    logic {counter.name};"
    yield "  } counts_t;"
    yield "endpackage"


def _cpp_type(field: Field) -> str:
    if field.enum:
        return camel(field.enum)
    if field.bits == 1:
        return "bool"
    return "uint32_t" if field.bits <= 32 else "uint64_t"


def _cpp_layout(layout: Layout) -> Iterator[str]:
    word_bits = min(layout.bits, 64)
    word = f"uint{word_bits}_t"
    yield f"\n// {layout.doc}"
    yield f"struct {camel(layout.name)} {{"
    yield f"  {word} words[{layout.bits // word_bits}] = {{}};"
    for field in layout.named_fields:
        index, shift = divmod(field.offset, word_bits)
        shape = _cpp_type(field)
        mask = f"{word}{{{(1 << field.bits) - 1:#x}u}}"
        yield f"  static constexpr unsigned k{camel(field.name)}Offset = {field.offset};"
        yield f"  static constexpr unsigned k{camel(field.name)}Bits = {field.bits};"
        yield f"  SKERRY_ABI_FUNCTION {shape} {field.name}() const {{"
        yield f"    return static_cast<{shape}>((words[{index}] >> {shift}) & {mask});"
        yield "  }"
        yield f"  SKERRY_ABI_FUNCTION {camel(layout.name)}& set_{field.name}({shape} value) {{"
        yield f"    words[{index}] &= ~({mask} << {shift});"
        yield f"    words[{index}] |= (static_cast<{word}>(value) & {mask}) << {shift};"
        yield "    return *this;"
        yield "  }"
    yield "};"


def cpp(abi: Description) -> Iterator[str]:
    yield f"// {NOTICE}"
    yield "// Freestanding, so that firmware and CUDA code can include it."
    yield "#pragma once\n\n#include <stdint.h>\n"
    yield "#ifdef __CUDACC__\n#define SKERRY_ABI_FUNCTION __host__ __device__ constexpr"
    yield "#else\n#define SKERRY_ABI_FUNCTION constexpr\n#endif\n"
    yield "namespace skerry::abi {\n"
    for constant in abi.constants:
        yield f"inline constexpr uint32_t k{camel(constant.name)} = {constant.number}u;"
    for register in abi.registers:
        yield f"inline constexpr uint32_t kReg{camel(register.name)} = {register.offset:#x};"
        yield f"inline constexpr uint32_t kReg{camel(register.name)}Words = {register.words};"
    yield "\nenum class Counter : uint32_t {"
    for counter in abi.counters:
        yield f"  k{camel(counter.name)} = {counter.number},  // {counter.doc}"
    yield "};"
    yield f"inline constexpr uint32_t kNumCounters = {len(abi.counters)};"
    yield "inline constexpr const char* kCounterNames[kNumCounters] = {"
    for counter in abi.counters:
        yield f'    "{counter.name}",'
    yield "};"
    for enum in abi.enums:
        yield f"\n// {enum.doc}"
        yield f"enum class {camel(enum.name)} : uint8_t {{"
        for value in enum.values:
            yield f"  k{camel(value.name)} = {value.number},"
        yield "};"
    for layout in abi.layouts:
        yield from _cpp_layout(layout)
    yield "\n}  // namespace skerry::abi"


def _table(headings: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> Iterator[str]:
    yield ""
    for row in (headings, ("---",) * len(headings), *rows):
        yield "| " + " | ".join(str(cell) for cell in row) + " |"


def _bit_range(field: Field) -> str:
    last = field.offset + field.bits - 1
    return str(last) if field.bits == 1 else f"{last}:{field.offset}"


def markdown(abi: Description) -> Iterator[str]:
    yield f"<!-- {NOTICE} -->"
    yield "# Registers, descriptors and counters"
    yield "\n## Constants"
    yield from _table(
        ("Name", "Value", "Meaning"),
        (
            (f"`{c.name}`", hex(c.number) if c.number > 0xFFFF else c.number, c.doc)
            for c in abi.constants
        ),
    )
    yield "\n## Registers\n\nWords have 32 bits, and the low word of a value comes first."
    yield from _table(
        ("Offset", "Name", "Words", "Access", "Meaning"),
        ((f"{r.offset:#05x}", f"`{r.name}`", r.words, r.access, r.doc) for r in abi.registers),
    )
    yield "\n## Counters"
    yield from _table(
        ("Index", "Name", "Counts"), ((c.number, f"`{c.name}`", c.doc) for c in abi.counters)
    )
    yield "\n## Layouts\n\nMemory is little-endian. Bits that are not listed must be zero."
    for layout in abi.layouts:
        yield f"\n### `{layout.name}`\n\n{layout.doc} {layout.bits // 8} bytes."
        yield from _table(
            ("Bits", "Field", "Meaning"),
            (
                (_bit_range(f), f"`{f.name}`", f"A `{f.enum}`. {f.doc}" if f.enum else f.doc)
                for f in layout.named_fields
            ),
        )
    yield "\n## Codes"
    for enum in abi.enums:
        yield f"\n### `{enum.name}`\n\n{enum.doc}"
        yield from _table(
            ("Value", "Name", "Meaning"), ((v.number, f"`{v.name}`", v.doc) for v in enum.values)
        )


def main() -> None:
    writers = {".sv": systemverilog, ".h": cpp, ".md": markdown}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("outputs", type=Path, nargs="+", help="the suffix selects the language")
    arguments = parser.parse_args()
    abi = load(arguments.description)
    for output in arguments.outputs:
        output.write_text("\n".join(writers[output.suffix](abi)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
