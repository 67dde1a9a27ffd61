"""Runs the lodemill program. CTest names it and the MPI launcher in the environment."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def run_program(self, *arguments, ranks=None, status=0, stdin=b"", timeout=120, **how):
        launcher = [*os.environ["LODEMILL_LAUNCHER"].split(), str(ranks)] if ranks else []
        result = subprocess.run(
            [*launcher, os.environ["LODEMILL"], *map(str, arguments)],
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            timeout=timeout,
            **how,
        )
        self.assertEqual(result.returncode, status, result.stderr.decode())
        return result.stdout.decode(), result.stderr.decode()

    def summary(self, *arguments, **how):
        return json.loads(self.run_program(*arguments, "--json", **how)[0])

    def error(self, *arguments, status=1, **how):
        return self.run_program(*arguments, status=status, **how)[1]

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, name):
        return (self.folder / name).read_text()
