"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from Debian's package dataset-fashion-mnist."""

import gzip
import pathlib

FOLDER = pathlib.Path("/usr/share/datasets/fashion-mnist")
PIXELS = 784


def read(part: str) -> tuple[bytes, bytes]:
    """The pixels and the labels of "train" or "t10k"."""
    images = gzip.decompress((FOLDER / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FOLDER / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return images[16:], labels[8:]


def write_csv(part: str, folder: pathlib.Path) -> pathlib.Path:
    images, labels = read(part)
    texts = [str(value) for value in range(256)]
    folder.mkdir(exist_ok=True)
    path = folder / f"fashion-{part}.csv"
    with path.open("w") as file:
        print(*(f"p{i}" for i in range(PIXELS)), "label", sep=",", file=file)
        for start, label in zip(range(0, len(images), PIXELS), labels, strict=True):
            row = images[slice(start, start + PIXELS)]
            print(",".join(map(texts.__getitem__, row)), label, sep=",", file=file)
    return path
