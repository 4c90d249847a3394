"""Maps a design to UltraScale+ with Yosys, and reports its size and logic depth.

The figures are estimates from synthesis alone: nothing is placed, routed or timed.
"""

import json
import sys
from collections import Counter

from tools.synth import yosys
from tools.synth.netlist import Netlist, Path

SYNTH = "synth_xilinx -family xcup -flatten -noiopad -noclkbuf"
COLUMNS = ["luts", "ram_luts", "registers", "ram_bytes", "dsps"]
# In picoseconds, and so long that no sum of the cells' own delays along a path makes up for one.
LEVEL_DELAY = 100_000


def mapping(relaxes: bool) -> list[str]:
    """Maps for the fewest levels.

    Yosys's delays are those of Artix-7 cells with little for routing. By them a LUT6 is no faster
    than two small LUTs in a row, and one from block RAM or a carry chain excuses several more.
    """
    into_chain = "CARRY4/w:S CARRY4/w:DI %u CARRY4/w:CYINIT %u %co1:+[SRC] CARRY4/t:$specify2 %i"
    # ABC's usual &dc2, &dch and &mfs take minutes, and may deepen a path to save a LUT.
    # Without -r, a step that reshapes cuts can fail an assertion of ABC's.
    script = f"&sweep;&b;&if,-r,-W,{LEVEL_DELAY}" + ("" if relaxes else ",-t")
    return [
        f"{SYNTH} -run :map_memory",
        # Yosys would make LUT RAM of a deep table with one address, in a shape that it cannot map.
        'setattr -set ram_style "block" t:$mem_v2 r:SIZE>=8192 %i',
        f"{SYNTH} -run map_memory:map_luts",
        # Only while it is no box can a library cell be changed.
        "wbflip =CARRY4",
        f"setparam -set T_RISE_MAX {LEVEL_DELAY} -set T_FALL_MAX {LEVEL_DELAY} {into_chain}",
        "wbflip CARRY4",
        f'scratchpad -set abc9.script "+{script}"',
        # The netlist is only measured, so ABC's proof of it and the closing checks can be left out.
        "scratchpad -set abc9.verify 0",
        f"{SYNTH} -run map_luts:check",
    ]


def print_sizes(netlist: Netlist, depth: int) -> None:
    rows = [*sorted(netlist.by_instance(depth).items()), ("total", netlist.totals())]
    width = max(len("instance"), *(len(name) for name, _ in rows))
    print("instance".ljust(width), *(f"{column:>10}" for column in COLUMNS))
    for name, size in rows:
        print(name.ljust(width), *(f"{size[column]:>10,}" for column in COLUMNS))


def print_paths(paths: list[Path], count: int) -> None:
    histogram = Counter(path.levels for path in paths)
    print("\nRegisters, RAMs and outputs by the levels before them:")
    print("  " + ", ".join(f"{ends} at {levels}" for levels, ends in histogram.items()))
    print("\nlevels  deepest paths")
    for path in paths[:count]:
        print(f"{path.levels:>6}  {path.start} -> {path.end}\n          {' '.join(path.cells)}")


def main() -> int:
    parser = yosys.design_parser(__doc__)
    parser.prog = "synth"
    parser.add_argument("--json", action="store_true", help="print only the figures, as JSON")
    parser.add_argument("--paths", type=int, default=30, metavar="N", help="list N deepest paths")
    parser.add_argument("--depth", type=int, default=2, metavar="N", help="split N levels deep")
    parser.add_argument(
        "--least", action="store_true", help="give each path its least depth, at a cost in LUTs"
    )
    args = parser.parse_args()

    print(f"Mapping {args.top or args.design} with Yosys.", file=sys.stderr)
    commands = mapping(relaxes=not args.least)
    netlist = Netlist(yosys.run(args, [*yosys.read_design(args), *commands]))
    try:
        totals = netlist.totals()
    except ValueError as error:
        sys.exit(str(error))
    paths = netlist.worst_paths()
    figures = {column: totals[column] for column in COLUMNS}
    figures["lut_levels"] = max((path.levels for path in paths), default=0)

    if args.json:
        print(json.dumps(figures))
        return 0
    print_sizes(netlist, args.depth)
    print_paths(paths, args.paths)
    print(
        "\n{luts:,} LUTs, {registers:,} registers, {ram_bytes:,} bytes of RAM,"
        " {lut_levels} LUT levels".format(**figures)
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
