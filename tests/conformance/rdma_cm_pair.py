"""Runs a librdmacm server, and its client once the server is ready. Fails if either does.

Usage: rdma_cm_pair.py READY_LIBRARY SERVER_COMMAND CLIENT_COMMAND
"""

import os
import select
import shlex
import subprocess
import sys

DEADLINE_SECONDS = 3000 if os.environ.get("SKERRY_LONG") else 200


def main(ready_library: str, server_command: str, client_command: str) -> int:
    reader, writer = os.pipe()
    environment = os.environ | {
        "LD_PRELOAD": f"{ready_library}:{os.environ['LD_PRELOAD']}",
        "READY_DESCRIPTOR": str(writer),
    }
    server = subprocess.Popen(shlex.split(server_command), env=environment, pass_fds=[writer])
    try:
        os.close(writer)
        if not select.select([reader], [], [], DEADLINE_SECONDS)[0] or not os.read(reader, 1):
            print("The server never became ready.", file=sys.stderr)
            return 1
        failure = subprocess.call(shlex.split(client_command), timeout=DEADLINE_SECONDS)
        return failure or server.wait(DEADLINE_SECONDS)
    finally:
        server.kill()
        server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
