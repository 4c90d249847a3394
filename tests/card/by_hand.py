"""Keeps the guest of these tests up, and tries programs in it."""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.card import rig
from tests.card.guest import Guest


def keep_up() -> None:
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="guest-")))
        rig.install_skerry(rig.boot(folder, cleanup))
        print(f"export {rig.KEPT_GUEST}={folder}", flush=True)
        signal.pause()


def run(guest: Guest, words: list[str], user: bool) -> int:
    job = guest.start(*words, user=user)
    shown = [0, 0]
    try:
        while True:
            code = job.poll()
            for index, text in enumerate([job.stdout, job.stderr]):
                file = [sys.stdout, sys.stderr][index]
                print(text[shown[index] :], end="", file=file, flush=True)
                shown[index] = len(text)
            if code is not None:
                return code
            guest.order("")
            time.sleep(0.05)
    finally:
        job.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("up", help=f"boot it, print {rig.KEPT_GUEST}, and keep it until a signal")
    put = verbs.add_parser("put", help="copy programs in, with their libraries")
    put.add_argument("--folder", default="/usr/bin")
    put.add_argument("files", nargs="+", type=Path)
    command = verbs.add_parser("run", help="run a command, or one line of the shell")
    command.add_argument("--user", action="store_true", help="not as root")
    command.add_argument("words", nargs=argparse.REMAINDER)
    args = parser.parse_args()

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    if args.verb == "up":
        keep_up()
    elif rig.KEPT_GUEST not in os.environ:
        parser.error(f"set {rig.KEPT_GUEST}, as `up` prints it")
    elif args.verb == "put":
        here = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
        files = [here / file for file in args.files]
        Guest(Path(os.environ[rig.KEPT_GUEST])).put(*files, folder=args.folder)
    else:
        return run(Guest(Path(os.environ[rig.KEPT_GUEST])), args.words, args.user)
    return 0


if __name__ == "__main__":
    sys.exit(main())
