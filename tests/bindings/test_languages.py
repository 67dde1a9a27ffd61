"""Every interface and every kind of file gives the same model, and fails together."""

import sys

import h5py
import numpy
from installed import InstalledTest

# Each method's columns, of which y has classes and z real values, and its options.
METHODS = {
    "tree": ("abcy", "--criterion entropy"),
    "forest": ("abcz", "--trees 5"),
    "boost": ("abcy", "--trees 5 --rate 0.3"),
    "svm": ("abcy", ""),
    "sgd": ("abcy", ""),
    "bp": ("abcz", "--hidden 8,4 --epochs 3"),
    "cluster": ("abc", ""),
    "dbscan": ("abc", "--radius 0.5"),
    "som": ("abc", "--map 3x4"),
}
# The order of their sums follows the ranks.
ROUNDING = ("sgd", "bp")


class Languages(InstalledTest):
    def setUp(self):
        super().setUp()
        random = numpy.random.default_rng(5)
        y = random.integers(2, size=1200)
        x = (random.normal(size=(1200, 3)) + 4 * y[:, None]).round(3)
        self.rows = numpy.column_stack([x, y, x[:, 0] * x[:, 1]])
        self.rows.tofile(self.folder / "rows.bin")

    def take_models(self):
        models = {method: self.read(f"{method}.json") for method in METHODS}
        for path in self.folder.glob("*.json"):
            path.unlink()
        return models

    def models_of(self, write, ranks=None):
        """The program's models of the files that `write(rows, names)` makes."""
        for method, (names, options) in METHODS.items():
            files = write(self.rows[:, ["abcyz".index(name) for name in names]], names)
            target = ["--target", 4] if "z" in names else []
            self.run_program(
                method, *files, *options.split(), *target, "--model", f"{method}.json", ranks=ranks
            )
        return self.take_models()

    def csv(self, rows, names):
        numpy.savetxt(
            self.folder / "rows.csv", rows, "%.17g", ",", header=",".join(names), comments=""
        )
        return ["rows.csv"]

    def assert_same(self, found, wanted, but=()):
        self.assertEqual(
            [name for name in METHODS if name not in but and found[name] != wanted[name]], []
        )

    def test_all_languages(self):
        wanted = self.models_of(self.csv)
        on_three = None
        for command in (
            [self.compile("c++ -std=c++20", "every_method.cpp", "lodemill")],
            [self.compile("cc -std=c99 -Wall -Werror", "every_method.c", "lodemill-c")],
            [self.compile("gfortran", "every_method.f90", "lodemill-fortran")],
            [sys.executable, "every_method.py"],
        ):
            for ranks in (1, 3):
                with self.subTest(command=command[-1], ranks=ranks):
                    failures = self.call(*command, ranks=ranks).splitlines()
                    self.assertEqual(failures, failures[:1] * ranks)
                    self.assertRegex(failures[0], "failed: .*weight")
                    found = self.take_models()
                    self.assert_same(found, wanted, but=ROUNDING if ranks > 1 else ())
                    if ranks > 1:
                        self.assert_same(found, on_three := on_three or found)

    def test_named_columns(self):
        def hdf5(rows, names):
            with h5py.File(self.folder / "rows.h5", "w") as file:
                for name, column in zip(names, rows.T, strict=True):
                    file[f"step/{name}"] = column
            return ["rows.h5:/step"]

        wanted = self.models_of(self.csv)
        self.assert_same(self.models_of(hdf5), wanted)
        self.assert_same(self.models_of(hdf5, ranks=3), wanted, but=ROUNDING)

    def test_columns_by_position(self):
        def npy(rows, _):
            numpy.save(self.folder / "rows.npy", rows)
            return ["rows.npy"]

        def both(rows, names):
            with h5py.File(self.folder / "rest.h5", "w") as file:
                file["rows"] = rows[100:]
            return [*npy(numpy.asfortranarray(rows[:100]), names), "rest.h5"]

        wanted = self.models_of(lambda rows, _: self.csv(rows, ""))
        self.assert_same(self.models_of(npy), wanted)
        self.assert_same(self.models_of(both, ranks=3), wanted, but=ROUNDING)
