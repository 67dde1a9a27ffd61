"""liblinear as the oracle for the linear models."""

import re
import shutil
import subprocess
import unittest

needs_liblinear = unittest.skipUnless(shutil.which("liblinear-train"), "liblinear is not installed")


def train(data, model, options):
    subprocess.run(["liblinear-train", "-q", "-B", "1", *options.split(), data, model], check=True)


def predict(data, model, output):
    """Returns the accuracy."""
    text = subprocess.check_output(["liblinear-predict", data, model, output], text=True)
    right, rows = re.search(r"\((\d+)/(\d+)\)", text).groups()
    return int(right) / int(rows)


def objective(data, model, power):
    """Of a two-class model file with C = 1, for the hinge loss to the given power."""
    head, body = model.read_text().split("\nw\n")
    positive = float(re.search(r"label (\S+)", head)[1])
    *weights, bias = map(float, body.split())
    weight_of = dict(enumerate(weights, 1))
    total = (sum(weight**2 for weight in weights) + bias**2) / 2
    for label, *pairs in map(str.split, data.read_text().splitlines()):
        value = bias + sum(
            weight_of.get(int(i), 0) * float(x) for i, x in (pair.split(":") for pair in pairs)
        )
        total += max(0, 1 - value * (1 if float(label) == positive else -1)) ** power
    return total
