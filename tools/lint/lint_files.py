"""Runs the formatters and the linters that need no build information on some files."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

LANGUAGES = {
    ".BUILD": "starlark",
    ".bazel": "starlark",
    ".bzl": "starlark",
    ".c": "c++",
    ".cc": "c++",
    ".h": "c++",
    ".py": "python",
    ".sh": "shell",
    ".sv": "systemverilog",
}
# Code in these would escape lint. Use a suffix of LANGUAGES, or teach this file a new linter.
UNLINTED_SUFFIXES = {".bash", ".cpp", ".cu", ".cxx", ".hpp", ".js", ".svh", ".v", ".vh"}

# Buildifier is newer than our Bazel, in which these are still built in.
BUILT_IN = ["binary", "common", "info", "library", "test", "toolchain", "toolchain-suite"]
WAIVED = ["function-docstring-args", "function-docstring-return", "native-py"]
WAIVED += [f"native-cc-{name}" for name in BUILT_IN]
CHECKS = {
    "c++": [["clang-format", "--dry-run", "--Werror"]],
    "python": [
        ["ruff", "check", "--quiet", "--no-cache"],
        ["ruff", "format", "--quiet", "--no-cache", "--diff"],
    ],
    "shell": [["shellcheck", "--external-sources"]],
    "starlark": [["buildifier", "-mode=check", "-lint=warn", "-warnings=-" + ",-".join(WAIVED)]],
}
FIXES = {
    "c++": [["clang-format", "-i"]],
    "python": [
        ["ruff", "check", "--quiet", "--no-cache", "--fix-only"],
        ["ruff", "format", "--quiet", "--no-cache"],
    ],
    "starlark": [["buildifier"]],
}
MYPY = ["mypy", "--config-file=tools/lint/mypy.ini"]


def language_of(file: Path) -> str | None:
    if file.name in ("BUILD", "WORKSPACE"):
        return "starlark"
    if not file.suffix:
        with file.open("rb") as stream:
            first_line = stream.readline(100).rstrip()
        if first_line.startswith(b"#!"):
            return "python" if b"python" in first_line else "shell"
    return LANGUAGES.get(file.suffix)


def run(command: list[str], files: list[Path]) -> list[str]:
    """Returns a complaint if the command fails on the files."""
    if not files or subprocess.run([*command, *map(str, files)], check=False).returncode == 0:
        return []
    return [f"{' '.join(command[:2])} failed; tools/format mends what is only layout"]


def run_by_language(commands: dict[str, list[list[str]]], files: list[Path]) -> list[str]:
    return [
        complaint
        for language, its_commands in commands.items()
        for command in its_commands
        for complaint in run(command, [file for file in files if language_of(file) == language])
    ]


def check(files: list[Path], unbuilt: list[str]) -> list[str]:
    typed = [f for f in files if language_of(f) == "python" and not f.stem.endswith("_test")]
    return [
        *run_by_language(CHECKS, files),
        *run(MYPY, typed),
        *(f"{file} is in the srcs of no target, so it escapes lint" for file in unbuilt),
        *(f"no linter reads {file}" for file in files if file.suffix in UNLINTED_SUFFIXES),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the toolchain's bin folder")
    parser.add_argument("--fix", action="store_true", help="format the files in place")
    parser.add_argument("--unbuilt", action="append", default=[], help="a source in no target")
    parser.add_argument("files", type=Path, nargs="*")
    args = parser.parse_args()

    os.environ["PATH"] = f"{args.programs.absolute()}:/usr/bin:{os.environ['PATH']}"
    files = [file for file in args.files if file.is_file()]
    complaints = run_by_language(FIXES, files) if args.fix else check(files, args.unbuilt)
    for complaint in complaints:
        print(complaint, file=sys.stderr)
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
