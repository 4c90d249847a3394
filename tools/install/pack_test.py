"""The packer's output depends on nothing but its files' paths and contents."""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
import unittest
from pathlib import Path

PACK = Path("tools/install/pack.py").absolute()
FILES = {"bin/tool": "odd", "lib/deep/er/a.txt": "even"}


class PackTest(unittest.TestCase):
    def pack(self, name, paths, mode):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [sys.executable, PACK, folder / name, "--field=Package: tool"]
        for number, path in enumerate(paths):
            source = folder / str(number)
            source.write_text(FILES[path])
            source.chmod(mode)
            os.utime(source, (mode, mode))
            command += ["--file", source, path]
        subprocess.run(command, check=True, timeout=120)
        return folder / name

    def test_order_modes_times_and_folders_leave_no_trace(self):
        names = ["tool.deb", "tool-1.tar.gz"]
        first = [self.pack(name, FILES, 0o600).read_bytes() for name in names]
        time.sleep(1)
        second = [self.pack(name, reversed(FILES), 0o777).read_bytes() for name in names]
        self.assertEqual(first, second)

    def test_all_is_roots_and_everybody_may_use_it(self):
        with tarfile.open(self.pack("tool-1.tar.gz", FILES, 0o600)) as tar:
            self.assertEqual({(entry.uid, entry.gid) for entry in tar}, {(0, 0)})
            self.assertEqual(
                [(entry.name, entry.mode) for entry in tar],
                [
                    ("tool-1", 0o755),
                    ("tool-1/bin", 0o755),
                    ("tool-1/bin/tool", 0o755),
                    ("tool-1/lib", 0o755),
                    ("tool-1/lib/deep", 0o755),
                    ("tool-1/lib/deep/er", 0o755),
                    ("tool-1/lib/deep/er/a.txt", 0o644),
                ],
            )


if __name__ == "__main__":
    unittest.main()
