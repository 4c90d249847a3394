"""The description's checks, and the committed copy of the reference page."""

import tempfile
import unittest
from pathlib import Path

from hw.abi.description import load

SOURCE = Path("hw/abi/abi.toml")


def load_with(old, new):
    with tempfile.TemporaryDirectory() as folder:
        changed = Path(folder, "abi.toml")
        changed.write_text(SOURCE.read_text("utf-8").replace(old, new), "utf-8")
        return load(changed)


class AbiTest(unittest.TestCase):
    def test_the_reference_page_is_current(self):
        self.assertTrue(
            Path("docs/registers.md").read_bytes() == Path("hw/abi/abi.md").read_bytes(),
            "docs/registers.md is out of date. Run: tools/bazel build //hw/abi:abi.md"
            " && install -m 644 bazel-bin/hw/abi/abi.md docs/registers.md",
        )

    def test_descriptors_have_the_sizes_that_the_limits_assume(self):
        abi = load(SOURCE)
        size = {layout.name: layout.bits // 8 for layout in abi.layouts}
        limit = {constant.name: constant.number for constant in abi.constants}
        largest = limit["max_descriptor_units"] * limit["unit_bytes"]
        self.assertEqual(limit["max_inline_bytes"], largest - size["send_header"])
        self.assertEqual(limit["max_send_sges"] * size["sge"], largest - size["send_header"])
        self.assertEqual(limit["max_receive_sges"] * size["sge"], largest)

    def test_a_field_may_not_cross_a_word(self):
        with self.assertRaisesRegex(ValueError, "completion.timestamp crosses"):
            load_with('["immediate", 32, "As in', '["immediate", 31, "As in')

    def test_a_layout_fills_its_words(self):
        with self.assertRaisesRegex(ValueError, "doorbell_word has 33 bits"):
            load_with('["target", 14,', '["target", 15,')

    def test_registers_may_not_overlap(self):
        with self.assertRaisesRegex(ValueError, "raw_qp overlaps mac"):
            load_with('["raw_qp", 0x028,', '["raw_qp", 0x024,')


if __name__ == "__main__":
    unittest.main()
