"""Runs one of rdma-core's programs as a server and as its client, and fails if either does.

Usage: pair.py LOOPBACK_LIBRARY SERVER_DEVICE CLIENT_DEVICE PROGRAM [OPTION...]
"""

import os
import subprocess
import sys

DEADLINE_SECONDS = 3000 if os.environ.get("SKERRY_LONG") else 200


def on_device(device: str, command: tuple[str, ...]) -> list[str]:
    if command[0] == "ucx_perftest":  # Its server would take the client's -d.
        return ["env", f"UCX_NET_DEVICES={device}:1", *command]
    return [*command, "-d", device]


def main(loopback_library: str, server_device: str, client_device: str, *command: str) -> int:
    port_reader, port_writer = os.pipe()
    environment = os.environ | {
        "LD_PRELOAD": f"{os.environ['LD_PRELOAD']}:{loopback_library}",
        "PORT_DESCRIPTOR": str(port_writer),
    }
    server = subprocess.Popen(
        on_device(server_device, command), env=environment, pass_fds=[port_writer]
    )
    try:
        os.close(port_writer)
        with os.fdopen(port_reader) as ports:
            port = ports.readline().strip()
        if not port:
            print("The server ended before it listened.", file=sys.stderr)
            return 1
        port_flag = "-P" if command[0] == "fi_pingpong" else "-p"
        client = [*on_device(client_device, command), port_flag, port, "127.0.0.1"]
        return subprocess.call(client, timeout=DEADLINE_SECONDS) or server.wait(DEADLINE_SECONDS)
    finally:
        server.kill()
        server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
