"""See every_method.cpp."""

import sys

import numpy
import pandas
from mpi4py import MPI

import lodemill

comm = MPI.COMM_WORLD
own = numpy.split(numpy.fromfile("rows.bin").reshape(-1, 5), comm.size)[comm.rank]
rows = pandas.DataFrame(own, columns=list("abcyz"))
x = rows[list("abc")]
for name, estimator, y in [
    ("tree", lodemill.DecisionTreeClassifier(criterion="entropy"), rows.y),
    ("forest", lodemill.RandomForestRegressor(trees=5), rows.z),
    ("boost", lodemill.GradientBoostingClassifier(trees=5, rate=0.3), rows.y),
    ("svm", lodemill.AveragedSVC(), rows.y),
    ("sgd", lodemill.SGDClassifier(), rows.y),
    ("bp", lodemill.MLPRegressor(hidden=(8, 4), epochs=3), rows.z),
    ("cluster", lodemill.SparseGridClustering(), None),
    ("dbscan", lodemill.DBSCAN(radius=0.5), None),
    ("som", lodemill.SelfOrganizingMap(map=(3, 4)), None),
]:
    estimator.set_params(comm=comm).fit(x, y)
    if comm.rank == 0:
        estimator.save(f"{name}.json")

try:
    weights = numpy.full(len(x), -1 if comm.rank == comm.size - 1 else 1)
    lodemill.DecisionTreeClassifier(comm=comm).fit(x, rows.y, weights)
except lodemill.Error as error:
    sys.stdout.write(f"failed: {error}\n")
