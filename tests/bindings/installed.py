"""Builds programs on the installed libraries, in a folder outside the checkout."""

import os
import pathlib
import shutil
import subprocess

from support import ProgramTest

HERE = pathlib.Path(__file__).resolve().parent
PREFIX = pathlib.Path(os.environ["LODEMILL_PREFIX"])


class InstalledTest(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "consumer", self.folder, dirs_exist_ok=True)

    def call(self, *words, ranks=None):
        launcher = [*os.environ["LODEMILL_LAUNCHER"].split(), ranks] if ranks else []
        words = list(map(str, [*launcher, *words]))
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=200)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def compile(self, compiler, source, package):
        """With the one line that the manual gives."""
        (path,) = PREFIX.glob("lib*/**/pkgconfig")
        flags = self.call(
            "env", f"PKG_CONFIG_PATH={path}", "pkg-config", "--cflags", "--libs", package
        )
        self.call(*compiler.split(), source, *flags.split(), "-o", f"{source}.exe")
        return self.folder / f"{source}.exe"
