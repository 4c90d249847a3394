"""Writes the RTL, its file lists and the plugin for the OpenNIC shell to FOLDER."""

import argparse
import os
import sys
from pathlib import Path

NO_CROSSBAR = "The engine takes all of the box's addresses, so there is no crossbar.\n"

# The shell's build wants these four files of every plugin.
GLUE = {
    "user_plugin_250mhz_inst.vh": (
        "skerry_box #(.NumQps(1024), .MaxPacketBytes(MAX_PKT_LEN)) u_skerry (.*);\n"
    ),
    "box_250mhz_address_map_inst.vh": f"// {NO_CROSSBAR}",
    "box_250mhz_address_map.v": f"// {NO_CROSSBAR}",
    "box_250mhz_axi_crossbar.tcl": f"# {NO_CROSSBAR}",
}


def contents(sources: list[tuple[str, str]], opennic: list[Path]) -> dict[str, str]:
    """Maps each path under the folder to its text."""
    files = {f"opennic/box_250mhz/{name}": text for name, text in GLUE.items()}
    files |= {f"opennic/{file.name}": file.read_text() for file in opennic}
    for top, source in sources:
        path = f"rtl/{Path(source).relative_to('hw')}"
        files[path] = Path(source).read_text()
        files[f"{top}.f"] = files.get(f"{top}.f", "") + path + "\n"
    return files


def main() -> int:
    parser = argparse.ArgumentParser(prog="export", description=__doc__)
    # The Bazel rule gives these: a top and its next file in compile order; a file of the plugin.
    parser.add_argument("--source", nargs=2, action="append", help=argparse.SUPPRESS)
    parser.add_argument("--opennic", type=Path, action="append", help=argparse.SUPPRESS)
    parser.add_argument("folder", metavar="FOLDER", help="its other files are left alone")
    args = parser.parse_args()
    if not args.folder:
        parser.error("FOLDER is empty")

    # Bazel runs this in a folder of its own, and a relative path is the caller's.
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), args.folder).resolve()
    files = contents(args.source, args.opennic)
    try:
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
    except OSError as error:
        print(f"export: cannot write to {folder}: {error}", file=sys.stderr)
        return 2
    print(f"Wrote {len(files)} files to {folder}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
