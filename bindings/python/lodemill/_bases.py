"""The base classes of estimators: scikit-learn's, if it is installed."""

import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING or importlib.util.find_spec("sklearn") is None:
    from ._standalone import (
        BaseEstimator,
        ClassifierMixin,
        ClusterMixin,
        DataConversionWarning,
        NotFittedError,
        RegressorMixin,
        TransformerMixin,
    )
else:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        ClusterMixin,
        RegressorMixin,
        TransformerMixin,
    )
    from sklearn.exceptions import DataConversionWarning, NotFittedError

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "ClusterMixin",
    "DataConversionWarning",
    "NotFittedError",
    "RegressorMixin",
    "TransformerMixin",
]
