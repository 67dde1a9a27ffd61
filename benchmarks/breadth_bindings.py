"""What `breadth` times of the other languages and of binary files."""

import subprocess
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import h5py
import numpy

import lodemill
from breadth_data import Comparison, best, random, write_csv
from breadth_use import timed
from harness import BUILD, WORK, Result


def other_languages(size: float) -> Iterator[Comparison]:
    x = random().normal(size=(int(2e5 * size), 10)).astype(numpy.float32)
    y = (x[:, 0] * x[:, 1] > x[:, 2]) * 1
    x.tofile(WORK / "rows")

    def compiled(program: str, *words: str) -> list[float]:
        output = subprocess.check_output([BUILD / "bin" / program, *words, WORK / "rows"])
        return [float(word) for word in output.split()]

    def python() -> list[float]:
        tree = lodemill.DecisionTreeClassifier(threads=1)
        calls = partial(tree.fit, x, y), partial(tree.predict, x)
        return [min(timeit.repeat(call, number=1)) for call in calls]

    runs: dict[str, Callable[[], list[float]]] = {
        "C++": partial(compiled, "bench-bindings", "c++"),
        "C": partial(compiled, "bench-bindings", "c"),
        "Fortran": partial(compiled, "bench-fortran"),
        "Python": python,
    }
    rounds = [{name: run() for name, run in runs.items()} for _ in range(5)]
    fastest = {name: numpy.min([each[name] for each in rounds], 0) for name in runs}
    for name in list(runs)[1:]:
        works = ("Train a tree", "Predict a batch", "Predict one row")
        for work, seconds, in_cpp in zip(works, fastest[name], fastest["C++"], strict=False):
            yield Comparison(
                f"{work} from {name}", Result(seconds), "our C++", Result(in_cpp), True
            )


def binary_files(size: float) -> Iterator[Comparison]:
    """A gigabyte of doubles, with a label. Each time ends with the values in memory or mapped."""
    x = random().normal(size=(int(2.5e6 * size), 50))
    x[:, -1] = x[:, 0] > 0
    paths = [WORK / "breadth.npy", WORK / "breadth.h5", write_csv("breadth.csv", x)]
    numpy.save(paths[0], x)
    with h5py.File(paths[1], "w") as file:
        file["rows"] = x
    del x

    def read(path: object) -> Result:
        return Result(
            float(subprocess.check_output([BUILD / "bin" / "bench-bindings", "read", str(path)]))
        )

    array, hdf5, text = (best(partial(read, path)) for path in paths)
    yield Comparison("Open .npy", array, "our CSV", text, True)
    yield Comparison("Open .npy", array, "NumPy", timed(numpy.load, paths[0]))
    yield Comparison("Read HDF5", hdf5, "h5py", timed(lambda: h5py.File(paths[1])["rows"][:]))
    for path in paths:
        path.unlink()


SUBJECTS = [other_languages, binary_files]
