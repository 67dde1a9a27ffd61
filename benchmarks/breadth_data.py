"""The generated inputs of the benchmark `breadth`. A `size` of 1 is the large one."""

import pathlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
import polars
import scipy.sparse
import sklearn.datasets

import fashion
from harness import WORK, Result


@dataclass
class Comparison:
    work: str
    ours: Result
    peer_name: str
    peer: Result
    easier: bool = False  # Whether the peer bins, approximates, or takes categories as numbers.


def best(run: Callable[[], Result]) -> Result:
    """The best of up to five runs within about a second."""
    runs = [run()]
    if runs[0].seconds < 2:  # The first run of a peer may set it up.
        runs.append(run())
    while len(runs) < 5 and sum(each.seconds for each in runs) < 1:
        runs.append(run())
    return min(runs, key=lambda each: each.seconds)


def random() -> Any:
    return numpy.random.default_rng(2027)


def write_csv(name: str, x: Any, y: Any = None, **options: Any) -> pathlib.Path:
    frame = polars.DataFrame(x, orient="row")
    frame = frame if y is None else frame.with_columns(y=y)
    frame.write_csv(WORK / name, float_precision=4, **options)
    return WORK / name


def write_libsvm(name: str, x: Any, y: Any) -> pathlib.Path:
    sklearn.datasets.dump_svmlight_file(x, y, str(WORK / name), zero_based=False)
    return WORK / name


def gaussians(rows: int, columns: int, classes: int, spread: float) -> tuple[Any, Any]:
    draw = random()
    y = draw.integers(classes, size=rows)
    x = spread * draw.normal(size=(classes, columns))[y] + draw.normal(size=(rows, columns))
    return x.round(4).astype(numpy.float32), y


def text(rows: int, words: int) -> tuple[Any, Any]:
    """Unit vectors of about 70 words from Zipf's law, with noisy linear labels."""
    draw = random()
    shares = numpy.cumsum(1 / (numpy.arange(words) + 5.0))
    chosen = numpy.searchsorted(shares, draw.random((rows, 80)) * shares[-1])
    values = numpy.log(chosen + 5.0) * draw.uniform(0.5, 1.5, chosen.shape)
    values = (64 * values / numpy.linalg.norm(values, axis=1, keepdims=True)).round() / 64
    order = draw.permutation(words).astype(numpy.int32)
    starts = numpy.arange(0, chosen.size + 1, 80, dtype=numpy.int32)
    x = scipy.sparse.csr_matrix((values.ravel(), order[chosen].ravel(), starts), (rows, words))
    x.sum_duplicates()
    truth = numpy.zeros(words)
    truth[order[:3000]] = draw.normal(size=3000)
    scores = x @ truth
    return x, (scores + 0.3 * scores.std() * draw.normal(size=rows) > numpy.median(scores)) * 1


def categories(rows: int, sizes: list[int], classes: int) -> tuple[Any, Any]:
    """Codes, and classes that the first two columns explain in part."""
    draw = random()
    codes = numpy.stack([draw.integers(size, size=rows) for size in sizes], 1)
    meant = sum(draw.integers(classes, size=sizes[i])[codes[:, i]] // (1 + 9 * i) for i in (0, 1))
    return codes, numpy.where(
        draw.random(rows) < 0.7, meant % classes, draw.integers(classes, size=rows)
    )


def words_of(codes: Any) -> Any:
    return numpy.char.add("w", codes.astype(str))


def images(rows: int) -> tuple[Any, Any]:
    """The last rows of Fashion-MNIST, from 0 to 1."""
    pixels, labels = (numpy.frombuffer(part, numpy.uint8) for part in fashion.read("train"))
    x = pixels.reshape(len(labels), -1)[-rows:] / numpy.float32(256)
    return x, labels[-rows:].astype(int)
