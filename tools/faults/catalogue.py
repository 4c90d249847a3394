"""Reads the list of faults, and builds them all into one copy of the RTL, each behind a switch."""

import collections
import dataclasses
import pathlib
import re
import tomllib

SWITCH = "SKERRY_FAULT"
# The end of a module's ports, or the start of a package.
_HEAD = re.compile(r"^\);$|^package \w+;$", re.MULTILINE)
# Verilator has no other way to the environment.
_DECLARATION = f'\n  int planted_fault = $system("exit ${{{SWITCH}:-0}}");'


@dataclasses.dataclass(frozen=True)
class Fault:
    number: int  # From 1. With 0, no fault is on.
    name: str
    file: str
    good: str  # An expression.
    bad: str
    test: str
    cases: str = "*"
    after: str = ""  # What stands just before `good`, where that is in the file twice.


def read(path: pathlib.Path) -> list[Fault]:
    entries = tomllib.loads(path.read_text())
    return [Fault(number, name, **entry) for number, (name, entry) in enumerate(entries.items(), 1)]


def planted(source: str, faults: list[Fault]) -> str:
    """Raises ValueError if a fault no longer has one place of its own in the source."""
    places = []
    for fault in faults:
        found = source.count(fault.after + fault.good)
        if found != 1:
            raise ValueError(f"{fault.name}: {fault.file} has `{fault.good}` {found} times")
        places.append((source.index(fault.after + fault.good) + len(fault.after), fault))

    limit = len(source)
    for start, fault in sorted(places, key=lambda place: -place[0]):
        end = start + len(fault.good)
        if end > limit:
            raise ValueError(f"{fault.name} overlaps another fault")
        switched = f"(planted_fault == {fault.number} ? ({fault.bad}) : ({fault.good}))"
        source, limit = source[:start] + switched + source[end:], start
    return _HEAD.sub(lambda head: head[0] + _DECLARATION, source, count=1)


def planted_files(root: pathlib.Path, faults: list[Fault]) -> dict[str, str]:
    by_file = collections.defaultdict(list)
    for fault in faults:
        by_file[fault.file].append(fault)
    return {file: planted((root / file).read_text(), its) for file, its in by_file.items()}
