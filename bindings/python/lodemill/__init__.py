"""Classical machine learning inside MPI programs, as scikit-learn estimators."""

from ._library import DataWarning, Error, MpiError, library
from ._methods import (
    DBSCAN,
    AveragedSVC,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    MLPClassifier,
    MLPRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    SelfOrganizingMap,
    SGDClassifier,
    SparseGridClustering,
    load,
)
from ._model import Model
from ._online import Learner

__version__: str = library.lodemill_version().decode()
__all__ = [
    "DBSCAN",
    "AveragedSVC",
    "DataWarning",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Error",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "Learner",
    "MLPClassifier",
    "MLPRegressor",
    "Model",
    "MpiError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SGDClassifier",
    "SelfOrganizingMap",
    "SparseGridClustering",
    "load",
]
