"""Runs the tests in web/tests, which drive the page in Chromium, against a real server."""

import json
import shutil
import unittest

from harness import ROOT
from marked_up_shop import ServedShop

CHROMIUM = shutil.which("chromium")


@unittest.skipUnless(CHROMIUM, "the page's tests need chromium on the PATH")
class Page(ServedShop):
    def test_in_chromium(self) -> None:
        server = self.serve()
        setting = {"chromium": CHROMIUM, "url": server.url, "token": server.token, "folder": str(self.folder)}
        self.call(["node", ROOT / "web" / "tests" / "page.test.ts", json.dumps(setting)])
