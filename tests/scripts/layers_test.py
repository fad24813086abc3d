"""scripts/layers.py passes what the architecture allows, and fails on each kind of breach."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "layers.py"


def check(source: str, header: str) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as root:
        file = Path(root, source)
        file.parent.mkdir(parents=True)
        file.write_text(f"#include <vector>\n#include {header}\n", "utf-8")
        command = [sys.executable, str(SCRIPT), root]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class Layers(unittest.TestCase):
    def test_allows_the_same_directory_lower_layers_and_core(self) -> None:
        for header in ('"bot/store/a.h"', '"bot/config/a.h"', '"core/git/a.h"', "<fmt/core.h>"):
            with self.subTest(header):
                self.assertEqual(check("bot/store/b.cpp", header).returncode, 0)

    def test_names_the_line_and_the_breach(self) -> None:
        for source, header, cause in (
            ("bot/store/b.cpp", '"bot/cases/a.h"', "bot/cases is not below bot/store"),
            ("bot/cases/b.cpp", '"bot/nightly/a.h"', "bot/nightly is not below bot/cases"),
            ("bot/store/b.h", "<bot/github/a.h>", "bot/github is not below bot/store"),
            ("bot/extra/b.cpp", '"bot/model/a.h"', "bot/extra is in no layer"),
            ("bot/cli/b.cpp", '"runner/host/a.h"', "bot/ may not include from runner/"),
            ("core/git/b.cpp", '"bot/model/a.h"', "core/ may not include from bot/"),
            ("kernels/b.cu", '"core/base/a.h"', "kernels/ may not include from core/"),
            ("runner/b.cpp", '"core/../bot/store/a.h"', "from the root"),
            ("runner/b.cpp", '"a.h"', "from the root"),
        ):
            with self.subTest(source=source, header=header):
                done = check(source, header)
                self.assertEqual(done.returncode, 1)
                self.assertIn(f"{source}:2: ", done.stdout)
                self.assertIn(cause, done.stdout)


if __name__ == "__main__":
    unittest.main()
