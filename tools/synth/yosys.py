"""What the scripts that run Yosys share: their options, and reading the design."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Marks each net that has a register's own name, among the many names that it gains in flattening.
REGISTER_MARK = "skerry_register"
DEADLINE_SECONDS = 3600


def queue_pairs(text: str) -> str:
    if not text.isdecimal() or int(text) < 2 or int(text).bit_count() != 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a power of two from 2 up")
    return f"NumQps={int(text)}"


def assignment(text: str) -> str:
    if not re.fullmatch(r"\w+=[\w']+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return text


def module_name(text: str) -> str:
    if not text.isidentifier():
        raise argparse.ArgumentTypeError(f"'{text}' is not a module's name")
    return text


def design_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    # The Bazel rule gives these three.
    parser.add_argument("--yosys", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--design", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--source", action="append", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--top", type=module_name, metavar="MODULE", help="take only this block")
    for option, kind, metavar, help_text in [
        ("--qps", queue_pairs, "N", "set the number of queue pairs"),
        ("--set", assignment, "NAME=VALUE", "set a parameter of the top module"),
    ]:
        parser.add_argument(
            option, type=kind, metavar=metavar, help=help_text, dest="parameters", action="append"
        )
    parser.add_argument("--log", type=Path, metavar="FILE", help="keep the log of Yosys")
    return parser


def read_design(args: argparse.Namespace) -> list[str]:
    parameters = " ".join(f"-G {parameter}" for parameter in args.parameters or [])
    return [
        "read_slang --ignore-assertions --unroll-limit 100000 --diag-abs-paths"
        f" --top {args.top or args.design} {parameters} {' '.join(args.source)}",
        "check -assert",
        f"setattr -set {REGISTER_MARK} 1 t:$*dff* t:$*dlatch* %u %co:+[Q] w:* %i",
    ]


def run(args: argparse.Namespace, commands: list[str]) -> Json:
    """Runs the commands and returns the top module's netlist. Exits if Yosys fails."""
    with tempfile.TemporaryDirectory() as scratch:
        netlist, log = Path(scratch, "netlist.json"), Path(scratch, "yosys.log")
        if args.log:
            log = os.environ.get("BUILD_WORKING_DIRECTORY", ".") / args.log
        script = Path(scratch, "script.ys")
        script.write_text("\n".join([*commands, f"json -o {netlist} {args.top or args.design}"]))
        try:
            with log.open("w") as output:
                subprocess.run(
                    [args.yosys, "-Q", "-s", script],
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    timeout=DEADLINE_SECONDS,
                    check=True,
                )
        except OSError as error:
            print(error, file=sys.stderr)
            sys.exit(2)
        except subprocess.SubprocessError as error:
            outcome = (
                "ran out of time" if isinstance(error, subprocess.TimeoutExpired) else "failed"
            )
            ending = "\n".join(log.read_text().splitlines()[-60:])
            sys.exit(f"{ending}\nYosys {outcome}.")
        module: Json = next(iter(json.loads(netlist.read_text())["modules"].values()))
    return module


def net_names(module: Json) -> dict[int, str]:
    """Gives each bit the name that it has where it is driven. Bits that Yosys made up have none."""

    def preference(name: str) -> tuple[bool, bool, bool, int]:
        is_register = REGISTER_MARK in module["netnames"][name]["attributes"]
        is_input = module["ports"].get(name, {}).get("direction") == "input"
        return is_register, is_input, not name.endswith("_i"), name.count(".")

    return {
        bit: name
        for name in sorted(module["netnames"], key=preference)
        if "$" not in name
        for bit in module["netnames"][name]["bits"]
        if isinstance(bit, int)
    }
