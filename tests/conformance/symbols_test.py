"""A symbol that the library misses falls into libibverbs, which crashes on Skerry's objects."""

import os
import subprocess
import unittest
from pathlib import Path

LIBRARY = Path("sw/verbs/libskerry_verbs.so").absolute()
# These take neither a device nor an object.
LEFT_TO_LIBIBVERBS = {
    "ibv_copy_ah_attr_from_kern",
    "ibv_copy_path_rec_from_kern",
    "ibv_copy_path_rec_to_kern",
    "ibv_copy_qp_attr_from_kern",
    "ibv_dofork_range",
    "ibv_dontfork_range",
    "ibv_event_type_str",
    "ibv_get_sysfs_path",
    "ibv_node_type_str",
    "ibv_port_state_str",
    "ibv_rate_to_mbps",
    "ibv_rate_to_mult",
    "ibv_read_sysfs_file",
    "ibv_register_driver",
    "ibv_wc_status_str",
    "mbps_to_ibv_rate",
    "mult_to_ibv_rate",
}
# Not public, but ibv_devinfo, perftest and pyverbs call it.
PRIVATE_YET_USED = {"ibv_query_gid_type"}


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def public_symbols(library):
    lines = [line.split() for line in output_of("nm", "-D", "--defined-only", library).splitlines()]
    return {name.split("@")[0] for _, kind, name in lines if kind != "A" and "PRIVATE" not in name}


class SymbolsTest(unittest.TestCase):
    def test_exports_the_verbs_that_take_an_object_and_otherwise_only_calls_of_libc(self):
        verbs, libc = (
            public_symbols(output_of("gcc", f"-print-file-name={name}").strip())
            for name in ("libibverbs.so", "libc.so.6")
        )
        self.assertEqual(
            public_symbols(LIBRARY) - libc, verbs - LEFT_TO_LIBIBVERBS | PRIVATE_YET_USED
        )

    def test_starts_and_opens_nothing_in_a_process_that_uses_no_verb(self):
        command = ("sh", "-c", "cd /proc/$$ && echo fd/* $(ls task | wc -l)")
        preloaded = os.environ | {"LD_PRELOAD": str(LIBRARY)}
        self.assertEqual(
            output_of(*command, env=preloaded, stderr=subprocess.STDOUT),
            output_of(*command, stderr=subprocess.STDOUT),
        )

    def test_finds_no_device_without_a_daemon(self):
        preloaded = os.environ | {"LD_PRELOAD": str(LIBRARY), "SKERRY_SOCKET": "absent.socket"}
        self.assertEqual(len(output_of("ibv_devices", env=preloaded).splitlines()), 2)


if __name__ == "__main__":
    unittest.main()
