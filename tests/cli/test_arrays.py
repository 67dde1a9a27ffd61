"""NumPy arrays, HDF5 and NetCDF-4, and several files."""

import functools
import resource

import h5py
import netCDF4
import numpy
from numpy.testing import assert_array_equal

from support import ProgramTest

X = numpy.random.default_rng(3).integers(100, size=(400, 3))
ROWS = numpy.column_stack([X, (X[:, 0] > 40) + (X[:, 1] > 70) * 1])


class Arrays(ProgramTest):
    def tree(self, *arguments, **how):
        self.run_program("tree", *arguments, "--model", "tree.json", **how)
        return self.read("tree.json")

    def csv(self, name, rows, header=""):
        numpy.savetxt(self.folder / name, rows, "%s", ",", header=header, comments="")
        return name

    def npy(self, name, rows):
        numpy.save(self.folder / name, rows)
        return name

    def test_every_type_and_order_gives_the_model_of_the_text(self):
        wanted = self.tree(self.csv("rows.csv", ROWS))
        for kind in ("f2", "f4", "f8", ">f8", "i1", "u1", ">i2", "u2", "i4", "u4", "i8", "u8"):
            for order in "CF":
                self.assertEqual(
                    self.tree(self.npy("rows.npy", ROWS.astype(kind, order))), wanted, kind
                )
        self.assertEqual(self.tree("rows.npy", ranks=3), wanted)

    def test_every_storage_of_a_data_set_gives_the_model_of_the_text(self):
        wanted = self.tree(self.csv("rows.csv", ROWS))
        for kind in ("f4", "f8", ">f8"):
            with h5py.File(self.folder / "rows.h5", "w", userblock_size=512) as file:
                file["odd"] = numpy.zeros(4099 if kind == "f4" else 4096, "u1")
                file["plain"] = ROWS.astype(kind)
                file.create_dataset("chunked", data=ROWS.astype(kind), chunks=(7, 3))
            with h5py.File(self.folder / "links.h5", "w") as file:
                file["decoy"] = -ROWS.repeat(3, 0).astype(kind)
                file["linked"] = h5py.ExternalLink("rows.h5", "/plain")
            for name in ("rows.h5:/plain", "rows.h5:/chunked", "links.h5:/linked"):
                self.assertEqual(self.tree(name), wanted, (kind, name))
            self.assertEqual(self.tree("rows.h5:/plain", ranks=3), wanted)

    def test_a_cut_or_foreign_file_names_its_cause(self):
        whole = (self.folder / self.npy("rows.npy", ROWS)).read_bytes()
        with h5py.File(self.folder / "rows.h5", "w") as file:
            file["rows"], file["other"], file["cube"] = ROWS, ROWS, numpy.zeros((2, 2, 2))
        for name, content, cause in [
            ("a.npy", whole[:-8], "cut short"),
            ("a.npy", whole[:40], "cut short"),
            ("a.npy", b"", "empty"),
            ("a.npy", whole * 2, "after the array"),
            ("a.npy", b"1,2\n3,4\n" * 9, "not a NumPy array"),
            ("a.npy", whole.replace(b"shape", b"shope"), "damaged"),
            ("a.h5", whole, "not an HDF5"),
            ("a.h5", (self.folder / "rows.h5").read_bytes()[:-99], "cut short"),
        ]:
            self.write(name, content)
            self.assertRegex(self.error("tree", name), f"{name}: .*{cause}")
        for rows, cause in (
            (numpy.zeros((2, 2, 2)), "3 dimensions"),
            (ROWS * 1j, "c16"),
            (ROWS.astype(object), "O"),
            (ROWS[:0], "no rows"),
        ):
            self.assertIn(cause, self.error("tree", self.npy("a.npy", rows), ranks=2))
        for inside, cause in (
            ("", "name one of"),
            (":/cube", "3 dimensions"),
            (":/absent", "absent"),
        ):
            self.assertIn(cause, self.error("tree", f"rows.h5{inside}"))

    def test_netcdf_fill_values_are_missing_and_packed_values_unpacked(self):
        gaps = numpy.ma.masked_where(X[:, 2] < 20, X[:, 0])
        words = numpy.array(["low", "mid", "high"], object)[ROWS[:, 3]]
        with netCDF4.Dataset(self.folder / "rows.nc", "w") as file:
            file.createDimension("cell", len(X))
            file.createVariable("t", "f4", "cell", fill_value=-999, zlib=True)[:] = gaps
            file.createVariable("u", "f8", "cell")[:] = gaps
            packed = file.createVariable("p", "i2", "cell")
            packed.scale_factor, packed.add_offset = 0.5, 10.0
            packed[:] = X[:, 1]
            file.createVariable("kind", str, "cell")[:] = words
        cells = gaps.astype(object).filled("")
        wanted = self.tree(
            self.csv("rows.csv", numpy.column_stack([cells, cells, X[:, 1], words]), "t,u,p,kind")
        )
        self.assertEqual(self.tree("rows.nc"), wanted)
        self.assertEqual(self.tree("rows.nc", ranks=3), wanted)

    def test_valid_ranges_and_unsigned_bytes_are_as_netcdf_reads_them(self):
        with netCDF4.Dataset(self.folder / "rows.nc", "w") as file:
            file.createDimension("cell", len(X))
            for name in "aby":
                file.createVariable(name, "i1", "cell", fill_value=False)
            file["a"][:], file["b"][:], file["y"][:] = (
                (2 * X[:, 0]).astype("i1"),
                X[:, 1],
                ROWS[:, 3],
            )
            file["a"]._Unsigned, file["b"].valid_range = "true", numpy.int8([10, 90])
        with netCDF4.Dataset(self.folder / "rows.nc") as file:
            columns = [file[name][:].astype(object).filled("") for name in "aby"]
        self.assertEqual(
            self.tree("rows.nc"),
            self.tree(self.csv("rows.csv", numpy.column_stack(columns), "a,b,y")),
        )

    def test_a_pattern_names_more_files_than_can_be_open(self):
        for i, part in enumerate(numpy.split(ROWS, 200)):
            with h5py.File(self.folder / f"part.{i:03}.h5", "w") as file:
                file.create_dataset("gas/rows", data=part, fillvalue=0)
        limit = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (64, 64))
        found = self.tree("part.*.h5:/gas/rows", self.npy("none.npy", []), preexec_fn=limit)
        self.assertEqual(found, self.tree(self.npy("rows.npy", ROWS)))
        self.assertIn("only as .npy", self.error("tree", "rows.npy", "--output", "out.h5"))

    def test_several_files_are_taken_in_order(self):
        rows = ROWS[numpy.argsort(ROWS[:, 3])].astype(object)
        rows[:, 2] = rows[:, 3] = numpy.array(["c", "b", "a"])[rows[:, 3].astype(int)]
        wanted = self.tree(self.csv("all.csv", rows, "p,q,r,y"))
        parts = [
            self.csv(f"{i}.csv", part, "p,q,r,y")
            for i, part in enumerate(numpy.split(rows, [0, 7, 300]))
        ]
        self.write("none.csv", "")
        for ranks in (1, 3):
            self.assertEqual(self.tree(*parts, "none.csv", ranks=ranks), wanted)
            self.run_program("predict", "tree.json", *parts, "--output", "out.txt", ranks=ranks)
            self.assertEqual(self.read("out.txt").split(), list(rows[:, 3]))
        self.assertIn(
            "other.csv", self.error("tree", "1.csv", self.csv("other.csv", rows, "p,s,r,y"))
        )
        self.assertIn("2.csv", self.error("tree", *parts, "--model", "2.csv"))

    def test_outputs_are_arrays(self):
        self.tree(self.npy("rows.npy", ROWS))
        for ranks in (1, 3):
            self.run_program("predict", "tree.json", "rows.npy", "--output", "out.npy", ranks=ranks)
            assert_array_equal(numpy.load(self.folder / "out.npy"), ROWS[:, 3], strict=True)
        for name in ("out.npy", "out.txt"):
            self.run_program(
                "predict", "tree.json", self.npy("x.npy", X), "--probabilities", "--output", name
            )
            self.run_program(
                "dbscan", "x.npy", "--radius", 12, "--output", f"groups-{name}", ranks=2
            )
        for stem in ("out", "groups-out"):
            assert_array_equal(
                numpy.load(self.folder / f"{stem}.npy"), numpy.loadtxt(self.folder / f"{stem}.txt")
            )
