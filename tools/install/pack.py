"""Packs files as a .deb or a .tar.gz, whose bytes depend only on their paths and contents."""

import argparse
import gzip
import hashlib
import io
import tarfile
from pathlib import Path, PurePosixPath

# 2000-01-01. tar warns of a time of zero.
TIME = 946_684_800
# Debian's zsh looks in another folder for the completions of packages.
DEBIAN_FOLDERS = {"share/zsh/site-functions": "share/zsh/vendor-completions"}

Tree = dict[PurePosixPath, bytes]


def archive(tree: Tree, start: str = "") -> bytes:
    """A gzipped tar of root's, with every folder before what it holds."""
    folders = {folder for path in tree for folder in path.parents[:-1]}
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path in sorted(folders | set(tree)):
            entry = tarfile.TarInfo(f"{start}{path}")
            entry.mtime = TIME
            entry.uname = entry.gname = "root"
            entry.type = tarfile.DIRTYPE if path in folders else tarfile.REGTYPE
            entry.mode = 0o755 if path in folders or path.parent.name == "bin" else 0o644
            content = tree.get(path, b"")
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return gzip.compress(plain.getvalue(), compresslevel=6, mtime=0)


def ar_member(name: str, content: bytes) -> bytes:
    header = f"{name:16}{TIME:<12}{0:<6}{0:<6}{100644:<8}{len(content):<10}`\n"
    return header.encode() + content + b"\n" * (len(content) % 2)


def debian_package(tree: Tree, fields: list[str]) -> bytes:
    data = {
        PurePosixPath("usr", DEBIAN_FOLDERS.get(str(path.parent), path.parent), path.name): content
        for path, content in sorted(tree.items())
    }
    kibibytes = sum(-(-len(content) // 1024) for content in data.values())
    lines = {
        "control": [*fields, f"Installed-Size: {kibibytes}"],
        "md5sums": [f"{hashlib.md5(data[path]).hexdigest()}  {path}" for path in data],
    }
    control = {PurePosixPath(name): "\n".join([*lines[name], ""]).encode() for name in lines}
    return (
        b"!<arch>\n"
        + ar_member("debian-binary", b"2.0\n")
        + ar_member("control.tar.gz", archive(control, "./"))
        + ar_member("data.tar.gz", archive(data, "./"))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="NAME.deb or NAME.tar.gz")
    parser.add_argument("--file", nargs=2, action="append", metavar=("SOURCE", "PATH"))
    parser.add_argument("--field", action="append", help="of the control file, as 'Name: value'")
    args = parser.parse_args()

    tree = {PurePosixPath(path): Path(source).read_bytes() for source, path in args.file}
    if args.output.suffix == ".deb":
        args.output.write_bytes(debian_package(tree, args.field))
    else:
        top = args.output.name.removesuffix(".tar.gz")
        args.output.write_bytes(archive({top / path: tree[path] for path in tree}))


if __name__ == "__main__":
    main()
