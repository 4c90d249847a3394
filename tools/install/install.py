"""Installs the command line, the libraries and their public headers under PREFIX."""

import argparse
import os
import shutil
import sys
from pathlib import Path


def install(source: Path, destination: Path) -> None:
    """Replaces a file in one step, so that a running program or a failed copy harms nothing."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{destination.name}.partial")
    try:
        shutil.copyfile(source, partial)
        partial.chmod(0o755 if destination.parent.name == "bin" else 0o644)
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="install", description=__doc__)
    # The Bazel rule gives these: a file, and its path under the prefix.
    parser.add_argument("--file", nargs=2, type=Path, action="append", help=argparse.SUPPRESS)
    parser.add_argument("prefix", metavar="PREFIX", help="a folder, such as ~/.local")
    args = parser.parse_args()
    if not args.prefix:
        parser.error("PREFIX is empty")

    # Bazel runs this in a folder of its own, and a relative prefix is the caller's.
    prefix = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), args.prefix).resolve()
    os.umask(0o022)  # What root installs is for everybody.
    try:
        for source, path in args.file:
            install(source, prefix / path)
    except OSError as error:
        print(f"install: cannot install under {prefix}: {error}", file=sys.stderr)
        return 2
    print(f"Installed {len(args.file)} files under {prefix}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
