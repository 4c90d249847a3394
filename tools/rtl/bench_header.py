"""Writes the C++ mirror of a block for its test: ports, parameters, and the packages' types.

It reads Verilator's syntax tree, so a bench never repeats a width or a bit position.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]

# C++ reserves these, and SystemVerilog does not.
RESERVED = frozenset(
    {"auto", "bool", "catch", "char", "concept", "delete", "double", "errno", "explicit", "false"}
    | {"float", "friend", "goto", "inline", "long", "mutable", "namespace", "operator", "private"}
    | {"public", "register", "requires", "short", "sizeof", "switch", "template", "throw", "true"}
    | {"try", "using", "volatile"}
)


def identifier(node: Node) -> str:
    name: str = node["name"]
    return f"{name}_" if name in RESERVED else name


def descendants(node: Node) -> Iterator[Node]:
    yield node
    for value in node.values():
        if isinstance(value, list):
            for child in value:
                yield from descendants(child)


def extent(bounds: str) -> int:
    left, right = bounds.strip("[]").split(":")
    return abs(int(left) - int(right)) + 1


def constant_value(node: Node) -> int | None:
    """Returns the value of a parameter or an enumerator, if it is a number of 64 bits or fewer."""
    for value in node.get("valuep", []):
        if (match := re.fullmatch(r"(\d+)'s?h([0-9a-f]+)", value["name"])) and int(match[1]) <= 64:
            return int(match[2], 16)
    return None


def vector_type(width: int) -> str:
    if width == 1:
        return "bool"
    if width > 64:
        return f"::skerry::bench::Wide<{width}>"
    return f"std::uint{next(bits for bits in (8, 16, 32, 64) if width <= bits)}_t"


class Mirror:
    """Translates one syntax tree. Unions and types without a name become plain vectors."""

    def __init__(self, tree: Node) -> None:
        self.nodes = {node["addr"]: node for node in descendants(tree)}
        self.scopes: list[Node] = tree["modulesp"]
        self.top = next(scope for scope in self.scopes if scope["type"] == "MODULE")
        self.homes: dict[str, tuple[str, str]] = {}  # A type's address: its namespace and name.
        self.declared: set[str] = set()
        self.lines: list[str] = []

    def type_of(self, node: Node) -> Node:
        """Follows references until they reach a type's definition."""
        dtype = self.nodes[node["dtypep"]]
        return dtype if dtype is node else self.type_of(dtype)

    def element(self, dtype: Node) -> Node:
        return self.type_of(self.nodes[dtype["refDTypep"]])

    def width(self, dtype: Node) -> int:
        """Returns a packed type's width, and zero for any other type."""
        match dtype["type"]:
            case "BASICDTYPE" if dtype["keyword"] not in ("string", "real"):
                return extent(dtype.get("range", "0:0"))
            case "ENUMDTYPE":
                return self.width(self.element(dtype))
            case "PACKARRAYDTYPE":
                return extent(dtype["declRange"]) * self.width(self.element(dtype))
            case "STRUCTDTYPE" | "UNIONDTYPE" if dtype.get("packed"):
                widths = [self.width(self.type_of(member)) for member in dtype["membersp"]]
                return sum(widths) if dtype["type"] == "STRUCTDTYPE" else max(widths)
        return 0

    def cpp_type(self, dtype: Node) -> str:
        """Names a packed type, and declares it first if it has not been yet."""
        if dtype["type"] == "PACKARRAYDTYPE":
            return f"std::array<{self.cpp_type(self.element(dtype))}, {extent(dtype['declRange'])}>"
        if dtype["addr"] not in self.homes:
            return vector_type(self.width(dtype))
        namespace, name = self.homes[dtype["addr"]]
        if dtype["addr"] not in self.declared:
            self.declared.add(dtype["addr"])
            declare = self.enum if dtype["type"] == "ENUMDTYPE" else self.struct
            self.emit(namespace, declare(name, dtype))
        return f"::{namespace}::{name}"

    def emit(self, namespace: str, lines: list[str]) -> None:
        self.lines += [f"namespace {namespace} {{", *lines, "}"]

    def enum(self, name: str, dtype: Node) -> list[str]:
        items = {identifier(item): constant_value(item) for item in dtype["itemsp"]}
        return [
            f"enum {name} : {vector_type(max(2, self.width(dtype)))} {{",
            *(f"  {item} = {value}U," for item, value in items.items()),
            "};",
            f"inline std::string EnumeratorName({name} value) {{",
            *(f'  if (value == {item}) return "{item}";' for item in items),
            "  return std::to_string(value);",
            "}",
            f"inline void PrintTo({name} value, std::ostream* out) {{",
            "  *out << EnumeratorName(value);",
            "}",
        ]

    def struct(self, name: str, dtype: Node) -> list[str]:
        fields, visits = [], []
        lsb = self.width(dtype)
        for member in dtype["membersp"]:
            field, width = identifier(member), self.width(self.type_of(member))
            lsb -= width
            fields.append(f"  {self.cpp_type(self.type_of(member))} {field}{{}};")
            visits.append(f'    visit("{field}", self.{field}, {lsb}, {width});')
        return [
            f"struct {name} {{",
            *fields,
            f"  static constexpr int kWidth = {self.width(dtype)};",
            "  static void ForEachField(auto& self, auto visit) {",
            *visits,
            "  }",
            f"  bool operator==(const {name}&) const = default;",
            "};",
            f"template <std::same_as<{name}> T>",
            "std::ostream& operator<<(std::ostream& out, const T& value) {",
            "  ::skerry::bench::Print(value, out);",
            "  return out;",
            "}",
        ]

    def declare_scopes(self) -> None:
        members = [
            (scope["name"], node)
            for scope in self.scopes
            if scope is self.top or (scope["type"] == "PACKAGE" and scope["name"].endswith("_pkg"))
            for node in scope.get("stmtsp", [])
            if node["type"] == "TYPEDEF" or (node["type"] == "VAR" and node.get("isParam"))
            if self.width(self.type_of(node)) > 0
        ]
        for namespace, node in members:
            dtype = self.type_of(node)
            if node["type"] == "TYPEDEF" and dtype["type"] in ("ENUMDTYPE", "STRUCTDTYPE"):
                self.homes.setdefault(dtype["addr"], (namespace, identifier(node)))
        for namespace, node in members:
            name, dtype = identifier(node), self.type_of(node)
            if node["type"] == "TYPEDEF":
                self.emit(namespace, [f"using {name} = {self.cpp_type(dtype)};"])
            elif (value := constant_value(node)) is not None:
                kind = vector_type(self.width(dtype))
                if dtype.get("keyword") in ("int", "integer") and dtype.get("signed"):
                    kind = "int"
                self.emit(namespace, [f"inline constexpr auto {name} = {kind}({value}U);"])

    def ports(self, name: str, dtype: Node, is_input: bool) -> Iterator[str]:
        if dtype["type"] == "UNPACKARRAYDTYPE":
            for index in range(extent(dtype["declRange"])):
                yield from self.ports(f"{name}[{index}]", self.element(dtype), is_input)
        else:
            signal = f"{{&dut.{name}, {self.width(dtype)}}}"
            yield f'    {{"{name}", {signal}, {str(is_input).lower()}}},'

    def header(self, model: str) -> str:
        self.declare_scopes()
        ports = [
            line
            for node in self.top["stmtsp"]
            if node.get("isPrimaryIO")
            for line in self.ports(node["name"], self.type_of(node), node["direction"] == "INPUT")
        ]
        return "\n".join(
            [
                "// Generated by tools/rtl/bench_header.py.",
                "#pragma once",
                f'#include "{model}.h"',
                '#include "hw/testing/beats.h"',
                '#include "hw/testing/bench.h"',
                '#include "hw/testing/stream.h"',
                *self.lines,
                f"inline std::vector<skerry::bench::Port> PortsOf({model}& dut) {{",
                "  return {",
                *ports,
                "  };",
                "}",
                "",
            ]
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="the Verilated class")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("command", nargs="+", help="Verilator and its arguments")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree.json"
        command = [*args.command, "--json-only", "--json-only-output", str(tree), "--Mdir", scratch]
        if subprocess.run(command, check=False).returncode != 0:
            return 1
        args.output.write_text(Mirror(json.loads(tree.read_text())).header(args.model))
    return 0


if __name__ == "__main__":
    sys.exit(main())
