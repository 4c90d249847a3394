"""Counts the host instructions that one cycle of one NIC costs at line rate, with callgrind."""

import argparse
import collections
import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable

# Below this the NICs are partly idle, and the count says little.
LINE_RATE_GBPS = 90


def instructions_by_function(profile: Iterable[str]) -> collections.Counter[str]:
    """Sums each function's own cost in a profile written without name or position compression."""
    costs: collections.Counter[str] = collections.Counter()
    function = ""
    after_call = False
    for line in profile:
        if line.startswith("fn="):
            function = line.removeprefix("fn=").strip()
        elif (
            line[:1].isdigit() and not after_call
        ):  # The line after a call holds the callee's cost.
            costs[function] += sum(int(field) for field in line.split()[1:2])
        after_call = line.startswith("calls=")
    return costs


def is_verilated(function: str) -> bool:
    """Tells the model and Verilator's runtime from the platform and the driver."""
    name = function.split("(")[0]
    return any(mark in name for mark in ("Vskerry_nic", "Verilated", "VL_", "_vl_", "VlWide"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="//sim:cost", description=__doc__)
    parser.add_argument("workload", help=argparse.SUPPRESS)
    parser.add_argument("--functions", type=int, default=12, help="how many to list")
    parser.add_argument("--profile", type=pathlib.Path, help="keep callgrind's output here")
    arguments = parser.parse_args()
    if shutil.which("valgrind") is None:
        parser.error("valgrind is not installed")

    with tempfile.TemporaryDirectory() as folder:
        profile = pathlib.Path(folder, "callgrind.out")
        if arguments.profile:
            profile = os.environ.get("BUILD_WORKING_DIRECTORY", ".") / arguments.profile
        run = subprocess.run(
            [
                "valgrind",
                "--quiet",
                "--tool=callgrind",
                "--toggle-collect=*SteadyState*",
                "--compress-strings=no",
                "--compress-pos=no",
                f"--callgrind-out-file={profile}",
                arguments.workload,
            ],
            stdout=subprocess.PIPE,
            check=False,
        )
        if run.returncode != 0:
            print("The workload failed.", file=sys.stderr)
            return 1
        with profile.open() as lines:
            costs = instructions_by_function(lines)

    workload = json.loads(run.stdout)
    cycles = workload["cycles"]
    if workload["gbps"] < LINE_RATE_GBPS or not costs.total():
        print(f"Nothing was counted at line rate: {workload}", file=sys.stderr)
        return 1

    verilated = sum(cost for function, cost in costs.items() if is_verilated(function))
    print(f"{cycles} NIC cycles of 1 MiB WRITEs at a simulated {workload['gbps']:.1f} Gb/s\n")
    for function, cost in costs.most_common(arguments.functions):
        print(f"{cost / cycles:8.0f}  {function[:90]}")
    print(f"\n{verilated / cycles:8.0f}  in Verilated code")
    print(f"{(costs.total() - verilated) / cycles:8.0f}  in the platform, driver and libraries\n")
    print("Host instructions for one cycle of one NIC:")
    print(round(costs.total() / cycles))
    return 0


if __name__ == "__main__":
    sys.exit(main())
