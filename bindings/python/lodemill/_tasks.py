"""Classifiers, regressors and clusterings: what each takes as `y`, and what it predicts."""

import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from ._bases import ClassifierMixin, ClusterMixin, DataConversionWarning, RegressorMixin
from ._estimator import Estimator
from ._library import Array, Error, Result, library
from ._model import Model
from ._ranks import Ranks
from ._rows import Rows, is_sparse, names_of, reals


class Supervised(Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains on an array, a sparse matrix or a frame. With `comm`, it is collective."""
        return self._fit(X, y, sample_weight)

    def novelty_scores(self, X: Any) -> Array:
        """How far each row lies from the training rows. Above 1, do not trust its prediction."""
        return self._predict(Result.NOVELTY, X)[:, 0]

    def _predict_outputs(self, result: Result, X: Any) -> Array:
        self._fitted()
        return self._predict(result, X, len(self._schema["targets"] or self._schema["labels"]))

    def _checked(self, y: Any, count: int) -> Array:
        if y is None:
            raise Error(f"{type(self).__name__} requires y to be passed, but the target y is None")
        values: Array = np.asanyarray(y)
        if is_sparse(y) or values.ndim not in (1, 2) or len(values) != count:
            raise Error(
                f"y must be a dense array of {count} rows, as X has, but has the shape {values.shape}"
            )
        return values


def name_of(word: object) -> str:
    return word.decode() if isinstance(word, bytes) else str(word)


def plain(labels: Array) -> Array:
    """Python objects other than strings as an array of their type."""
    if np.ma.is_masked(labels):
        raise Error("y has a masked label")
    kinds = set(map(type, labels)) if labels.dtype == object else set()
    if all(issubclass(kind, str) for kind in kinds):
        return labels
    if any(issubclass(kind, str) for kind in kinds) or type(None) in kinds:
        raise Error("y has a missing label, or both words and numbers")
    return np.array(labels.tolist())


def integers(labels: Array) -> Array:
    if np.can_cast(labels.dtype, np.int64):
        return np.ascontiguousarray(labels, np.int64)
    values = reals(labels)
    if not (np.abs(values) <= 2**53).all():
        raise Error("y has a label that is NaN, infinite or too large")
    if (values != np.trunc(values)).any():
        raise Error("Unknown label type: continuous. Real values need a regressor")
    return values.astype(np.int64)


# The kinds of NumPy's types whose values are the names of classes, and not their numbers.
WORDS = "bSUO"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, Supervised):
    """
    class_weights: The weights of the classes: "balanced", or by class; by default all 1.
    """

    class_weights: Literal["balanced"] | Mapping[Any, float] | None = None

    def predict(self, X: Any) -> Array:
        labels = self._predict(Result.LABELS, X)[:, 0]
        if self.classes_.dtype.kind in WORDS:
            return self.classes_[labels]
        return labels.astype(self.classes_.dtype, copy=False)

    def _give_y(self, ranks: Ranks, rows: Rows, y: Any, count: int, classes: Any) -> Any:
        with ranks.together():
            values = self._checked(y, count)
            if values.ndim == 2 and values.shape[1] == 1:
                warnings.warn(
                    "A column-vector y was passed when a 1d array was expected.",
                    DataConversionWarning,
                    stacklevel=5,
                )
                values = values[:, 0]
            if values.ndim != 1:
                raise Error(f"y must have one label for each row, but has the shape {values.shape}")
            rows.describe("label", names_of(y))
            values = plain(values)
            words = set(values.tolist()) if values.dtype.kind in WORDS else set()
        everyone = ranks.gather((words, values.dtype if count else None))
        with ranks.together():
            dtypes = [dtype for _, dtype in everyone if dtype is not None]
            if len({dtype.kind in WORDS for dtype in dtypes}) > 1:
                raise Error("y has words on some ranks, and numbers on others")
            dtype = np.result_type(*dtypes) if dtypes else None
            if dtype is None or dtype.kind not in WORDS:
                labels = integers(values) if count else np.empty(0, np.int64)
            else:
                known = sorted(
                    set().union(
                        *(words for words, _ in everyone), [] if classes is None else classes
                    )
                )
                rows.describe("classes", list(map(name_of, known)))
                place = {word: i for i, word in enumerate(known)}
                labels = np.fromiter(map(place.__getitem__, values.tolist()), np.int64, count)
            rows.give(library.lodemill_data_set_labels, labels)
        return dtype

    def _adopt(self, model: Model, notes: Any = None, ranks: Ranks | None = None) -> None:
        """`notes` is the type of the labels. Without it, the names of the classes tell."""
        super()._adopt(model, notes, ranks)
        names, labels = self._schema["classes"], self._schema["labels"]
        if notes is None:
            kind = (
                "i"
                if names == list(map(str, labels)) or labels != list(range(len(labels)))
                else "b"
                if set(names) <= {"False", "True"}
                else "U"
            )
        else:
            kind = notes.kind
        classes = {
            "b": [name == "True" for name in names],
            "S": [name.encode() for name in names],
            "U": names,
            "O": names,
        }
        self.classes_: Array = np.array(classes.get(kind, labels), None if kind in "SU" else notes)


class ProbabilisticClassifier(Classifier):
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return self._predict_outputs(Result.PROBABILITIES, X)


class Regressor(RegressorMixin, Supervised):
    def predict(self, X: Any) -> Array:
        return self._shaped(self._predict_outputs(Result.OUTPUTS, X))

    def _shaped(self, outputs: Array) -> Array:
        return outputs[:, 0] if self._flat else outputs

    def _give_y(self, ranks: Ranks, rows: Rows, y: Any, count: int, classes: Any) -> Any:
        with ranks.together():
            values = reals(self._checked(y, count))
            rows.describe("target", names_of(y))
            rows.give(library.lodemill_data_set_targets, values)
        return values.ndim

    def _adopt(self, model: Model, notes: Any = None, ranks: Ranks | None = None) -> None:
        super()._adopt(model, notes, ranks)
        self._flat = len(self._schema["targets"]) == 1 and notes != 2

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Clustering(ClusterMixin, Estimator):
    def fit(self, X: Any, y: Any = None, masses: Any = None) -> Self:
        """Finds the groups. `masses` weigh the rows in the catalogue, and `y` is ignored."""
        return self._fit(X, weights=masses)

    def predict(self, X: Any) -> Array:
        """The cluster of each row, or -1 for noise."""
        return self._predict(Result.LABELS, X)[:, 0]

    def _adopt_report(self) -> None:
        super()._adopt_report()
        numbers = self.model_.numbers
        self.labels_ = numbers("labels", np.int64)[:, 0]
        self.catalogue_ = {name: numbers(name, np.int64)[:, 0] for name in ("groups", "sizes")}
        self.catalogue_ |= {name: numbers(name)[:, 0] for name in ("masses", "radii")}
        self.catalogue_ |= {name: numbers(name) for name in ("centres", "extents")}
