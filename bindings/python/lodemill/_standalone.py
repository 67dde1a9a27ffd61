"""The little of scikit-learn that the estimators need, for where it is not installed."""

import dataclasses
from typing import Any, Self

import numpy as np


class NotFittedError(ValueError, AttributeError):
    pass


class DataConversionWarning(UserWarning):
    pass


@dataclasses.dataclass(eq=False, repr=False)
class BaseEstimator:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        dataclasses.replace(self, **params)  # Refuses unknown names.
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{k}={v!r}" for k, v in self.get_params().items() if v is not getattr(type(self), k)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


class ClassifierMixin:
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))


class RegressorMixin:
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, averaged over the targets."""
        y = np.asarray(y)
        errors, deviations = (
            y - self.predict(X).reshape(y.shape),
            y - np.average(y, 0, sample_weight),
        )
        unexplained = np.average(errors**2, 0, sample_weight) / np.average(
            deviations**2, 0, sample_weight
        )
        return float(1 - np.mean(unexplained))


class ClusterMixin:
    def fit_predict(self: Any, X: Any, y: None = None, **more: Any) -> Any:
        return self.fit(X, **more).labels_


class TransformerMixin:
    def fit_transform(self: Any, X: Any, y: None = None, **more: Any) -> Any:
        return self.fit(X, **more).transform(X)
