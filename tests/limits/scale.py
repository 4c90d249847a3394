"""Prints the processor time and peak memory of commands, at a usual size and at ten times it.

It fails if memory grows with the size. Times depend on the machine, so they are only shown.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sw.cli.testing.command import KIB, MIB, command_line

MOST_GROWTH_BYTES = 6 * MIB
FAST_LINKS = "--gbps 100 --mtu 4096"


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def cost_of(command: str, folder: Path) -> Cost:
    with subprocess.Popen(
        command_line(*command.split()), cwd=folder, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"'skerry {command}' failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * KIB)


def commands(folder: Path, times: int) -> Iterator[tuple[str, str]]:
    """Each with its name. Some read what earlier ones wrote."""
    with (folder / "file").open("wb") as file:
        for _ in range(times):
            file.write(os.urandom(MIB))
    yield "copy of 1 MiB", "copy file copied"
    yield (
        "the same with --pcap, --timeline and --record",
        "copy file copied --pcap capture --timeline timeline.json --record recording",
    )
    yield "check of that capture", "check capture"
    yield "replay of that recording", "replay recording"
    yield "report of that recording", "report recording --out page.html"

    (folder / "long.csv").write_text(f"0,1,{4 * times} MiB\n")
    yield "bench traffic, a flow of 4 MiB", f"bench traffic --flows long.csv {FAST_LINKS}"
    rows = (f"0,1,128 KiB,{20 * flow} us\n" for flow in range(8 * times))
    (folder / "many.csv").write_text("".join(rows))
    yield (
        "bench traffic, 8 flows of 128 KiB in turn",
        f"bench traffic --flows many.csv {FAST_LINKS}",
    )


def costs(times: int, wanted: str = "") -> dict[str, Cost]:
    """Of the commands with `wanted` in their names."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return {
            title: cost_of(command, folder)
            for title, command in commands(folder, times)
            if wanted in title
        }


def grows(usual: Cost, tenfold: Cost) -> bool:
    return tenfold.peak_bytes - usual.peak_bytes > MOST_GROWTH_BYTES


def main() -> int:
    usual, tenfold = costs(1), costs(10)
    print(f"{'':46}{'seconds':>8}{'tenfold':>8}{'MiB':>8}{'tenfold':>8}")
    for title, small in usual.items():
        large = tenfold[title]
        print(
            f"{title:46}{small.seconds:8.2f}{large.seconds:8.2f}{small.peak_bytes / MIB:8.1f}"
            f"{large.peak_bytes / MIB:8.1f}{'  memory grows' if grows(small, large) else ''}"
        )
    return 1 if any(grows(usual[title], tenfold[title]) for title in usual) else 0


if __name__ == "__main__":
    sys.exit(main())
