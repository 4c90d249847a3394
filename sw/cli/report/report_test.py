"""`skerry report`, as far as an HTML parser can judge it."""

import re
import unittest
from html.parser import HTMLParser

from sw.cli.testing.command import KIB, CommandTest

MARKUP = "<img src=x onerror='alert(1)'>\"&amp;<!--"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text())
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data.strip())

    def figure(self, label):
        return int(self.texts[self.texts.index(label) - 1].replace(",", ""))


class ReportTest(CommandTest):
    def record(self, *options, size=256 * KIB, code=0):
        self.random_file("in", size)
        return self.skerry_json("copy", "in", "out", "--record=r", *options, code=code)

    def report(self, recording="r"):
        outcome = self.skerry("report", recording, "--out", "r.html")
        return Page(self.folder / "r.html"), outcome.stderr

    def test_its_figures_are_those_of_the_run(self):
        copy = self.record("--loss=0.03", "--mtu=1024")
        page, _ = self.report()
        self.assertEqual(page.figure("frames"), copy["frames"])
        self.assertEqual(page.figure("lost or corrupted"), copy["frames_lost"])
        self.assertGreater(page.figure("resent"), 0)
        self.assertEqual(page.figure("did not succeed"), 0)
        for words in ("4 requests, on average 65,536 bytes", "retry: sequence NAK", "Gb/s"):
            self.assertIn(words, page.text)

    def test_it_lists_what_failed(self):
        self.skerry("demo", "--record=r")
        page, _ = self.report()
        self.assertEqual(page.figure("did not succeed"), 1)
        self.assertRegex(
            page.text, r"WRITE of 16,384 bytes.* on skerry0 QP \d+ .* remote access error"
        )

    def test_it_does_not_take_the_requests_of_threads_for_failures(self):
        self.skerry("demo", "pingpong", "--record=r")
        page, _ = self.report()
        self.assertEqual(page.figure("frames"), 800)
        self.assertNotIn("No request succeeded", page.text)
        self.assertIn("threads on a NIC's cores", page.text)
        self.assertEqual(page.figure("requests of hosts"), 0)

    def test_text_from_users_stays_text_and_nothing_is_fetched(self):
        self.skerry("run", "--record", MARKUP, "--", "true", "</code></p><script>alert(1)</script>")
        page, _ = self.report(MARKUP)
        self.assertIn(MARKUP, page.texts)
        self.assertIn("</code></p><script>alert(1)</script>", page.text)
        self.assertFalse(page.tags & {"img", "script", "link", "iframe"})
        self.assertFalse(page.attributes & {"src", "href", "onerror"})
        self.assertIsNone(re.search(r"url\(|@import", page.text))
        self.assertIn("No frame was sent", page.text)

    def test_bad_recordings_are_treated_as_replay_treats_them(self):
        self.record(size=2048 * KIB)
        whole = (self.folder / "r").read_bytes()
        middle = len(whole) // 2
        (self.folder / "cut").write_bytes(whole[:middle])
        page, warning = self.report("cut")
        self.assertIn("cut short", warning)
        self.assertIn("cut short", page.text)
        self.assertGreater(page.figure("frames"), 0)

        before = (self.folder / "r.html").read_bytes()
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
        (self.folder / "corrupt").write_bytes(flipped)
        for name in ("corrupt", "in", "missing"):
            refusal = self.skerry("report", name, "--out=r.html", code=2).stderr
            self.assertIn(name, refusal)
            self.assertEqual(refusal, self.skerry("replay", name, code=2).stderr)
        self.assertEqual((self.folder / "r.html").read_bytes(), before)

    def test_where_the_page_goes(self):
        self.skerry("run", "--record=r", "--", "true")
        self.assertTrue(self.skerry("report", "r", "--out=-").stdout.startswith("<!DOCTYPE html>"))
        self.assert_refused("--out", "report", "r")
        self.assert_refused("RECORDING", "report", "r", "--out=./r")
        self.assert_refused("no/such", "report", "r", "--out=no/such/r.html")
        self.assertIn("No space left", self.skerry("report", "r", "--out=/dev/full", code=1).stderr)


if __name__ == "__main__":
    unittest.main()
