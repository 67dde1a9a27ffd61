"""The examples in C and Fortran, and the library without MPI."""

import re
import shutil

from installed import HERE, PREFIX, InstalledTest


class Libraries(InstalledTest):
    def setUp(self):
        super().setUp()
        for name in ("forest.c", "surrogate.f90"):
            shutil.copy(HERE.parents[1] / "examples" / name, self.folder)

    def check_examples(self, forest, surrogate):
        self.assertRegex(self.call(forest, ranks=2), r"R squared 0.99.* 4[01].\d m")
        exact, error = re.search(
            r"(?s)(\d+) of 500.*error was ([\d.]+)", self.call(surrogate, ranks=2)
        ).groups()
        self.assertLess(int(exact), 25)
        self.assertLess(float(error), 0.05)

    def test_the_examples_build_with_pkg_config(self):
        self.check_examples(
            self.compile("mpicc", "forest.c", "lodemill-c"),
            self.compile("mpifort", "surrogate.f90", "lodemill-fortran"),
        )

    def test_the_examples_build_with_cmake(self):
        self.call("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={PREFIX}")
        self.call("cmake", "--build", "build")
        self.check_examples("build/forest", "build/surrogate")

    def test_a_model_predicts_without_mpi_and_mistakes_are_messages(self):
        self.write(
            "rows.csv",
            "a,b,c,z\n" + "".join(f"{i % 3},{i % 5},{i % 7},{i % 15}.5\n" for i in range(200)),
        )
        self.write("row.csv", "a,b,c\n1,2,3\n")
        self.run_program("bp", "rows.csv", "--target", "z", "--model", "bp.json")
        self.run_program("predict", "bp.json", "row.csv", "--output", "row.txt")
        serve = self.compile("cc -std=c99 -Wall -Werror", "serve.c", "lodemill-c-models")
        self.assertNotIn("mpi", self.call("ldd", serve))
        outputs, *messages = self.call(serve).splitlines()
        self.assertEqual(list(map(float, outputs.split())), [float(self.read("row.txt"))] * 2)
        causes = [
            "No such file",
            "bytes",
            "model is null",
            "has no spread",
            "number 99",
            "2 x 3",
            "no data",
            "unknown type",
            "3",
            "colour",
        ]
        for message, cause in zip(messages, causes, strict=True):
            self.assertIn(cause, message)
