"""The estimators."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from . import _options as options
from ._bases import TransformerMixin
from ._estimator import Estimator
from ._library import Array, Result, library, view
from ._model import Model, Path
from ._online import LearnsOnline
from ._rows import is_frame, matched, names_of, reals, table
from ._tasks import Classifier, Clustering, ProbabilisticClassifier, Regressor


class Trees(Estimator):
    _takes_nan = True

    @property
    def feature_importances_(self) -> Array:
        return self._fitted().numbers("importance")[:, 0]


class Linear(Classifier):
    @property
    def coef_(self) -> Array:
        """The weights of each hyperplane, in the units of the features."""
        return self._fitted().numbers("weights")

    @property
    def intercept_(self) -> Array:
        return self._fitted().numbers("biases")[:, 0]

    def decision_function(self, X: Any) -> Array:
        """A value for each class; or with two classes, one that is positive for the second."""
        values = self._predict(Result.DECISION_VALUES, X, len(self.intercept_))
        return values[:, 0] if values.shape[1] == 1 else values


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(options.TreeOptions, ProbabilisticClassifier, Trees):
    """A pruned decision tree with exact thresholds."""

    _method = "tree"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(options.TreeOptions, Regressor, Trees):
    """A pruned regression tree with exact thresholds."""

    _method = "tree"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(options.ForestOptions, ProbabilisticClassifier, Trees):
    """A random forest of decision trees."""

    _method = "forest"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(options.ForestOptions, Regressor, Trees):
    """A random forest of regression trees."""

    _method = "forest"

    def spread(self, X: Any) -> Array:
        """The standard deviation of the trees' predictions."""
        return self._shaped(self._predict_outputs(Result.SPREAD, X))


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(options.BoostingOptions, ProbabilisticClassifier, Trees):
    """Gradient-boosted trees for classes."""

    _method = "boost"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(options.BoostingOptions, Regressor, Trees):
    """Gradient-boosted trees for real targets."""

    _method = "boost"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class MLPClassifier(options.BpOptions, ProbabilisticClassifier, LearnsOnline):
    """A multi-layer perceptron for classes."""

    _method = "bp"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class MLPRegressor(options.BpOptions, Regressor, LearnsOnline):
    """A multi-layer perceptron for real targets."""

    _method = "bp"

    def jacobian(self, X: Any) -> Array:
        """The derivatives of the outputs by the features, as rows x outputs x features."""
        self._fitted()
        shape = len(self._schema["targets"]), self.n_features_in_
        return self._predict(Result.JACOBIAN, X, shape[0] * shape[1]).reshape(-1, *shape)

    def jvp(self, X: Any, vectors: Any) -> Array:
        """Each row's Jacobian times that row of `vectors`."""
        return self._product(X, vectors, transposed=False)

    def vjp(self, X: Any, vectors: Any) -> Array:
        """That row of `vectors` times each row's Jacobian."""
        return self._product(X, vectors, transposed=True)

    def _product(self, X: Any, vectors: Any, transposed: bool) -> Array:
        model = self._fitted()
        X = reals(matched(table(X), self._schema["columns"]))
        if is_frame(vectors) and names_of(vectors):
            vectors = (
                vectors[self._schema["targets"]]
                if transposed
                else matched(vectors, self._schema["columns"])
            )
        vectors = reals(vectors)
        results = np.empty(
            (len(X), self.n_features_in_ if transposed else len(self._schema["targets"]))
        )
        library.lodemill_jacobian_product(
            model, transposed, view(X), view(vectors), view(results), self._threads()
        )
        return results


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class AveragedSVC(options.SvmOptions, Linear):
    """A linear SVM, averaged over subsamples and then refined on all rows."""

    _method = "svm"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SGDClassifier(options.SgdOptions, Linear, LearnsOnline):
    """Logistic regression or a linear SVM, by stochastic gradient descent."""

    _method = "sgd"

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """The probability of each of `classes_`. Only the logistic loss has this method."""
        if self.loss != "logistic":
            raise AttributeError("predict_proba needs the logistic loss")

        def predict_proba(X: Any) -> Array:
            return self._predict_outputs(Result.PROBABILITIES, X)

        return predict_proba


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SparseGridClustering(options.ClusterOptions, Clustering):
    """Finds clusters of any shape, and their number, from a density on a sparse grid."""

    _method = "cluster"


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class DBSCAN(options.DbscanOptions, Clustering):
    """DBSCAN, or with `min_points=1`, friends-of-friends."""

    _method = "dbscan"

    def _adopt_report(self) -> None:
        super()._adopt_report()
        self.core_sample_indices_ = np.flatnonzero(self.model_.numbers("core"))


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SelfOrganizingMap(options.SomOptions, TransformerMixin, LearnsOnline):
    """A self-organising map. Its units are numbered row by row."""

    _method = "som"
    _takes_nan = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Trains the map. `y` is ignored."""
        return self._fit(X)

    @property
    def codebook_(self) -> Array:
        """The units, as rows x columns x features."""
        return self._on_map("codebook")

    @property
    def u_matrix_(self) -> Array:
        return self._on_map("u_matrix")[..., 0]

    @property
    def hits_(self) -> Array:
        return self._on_map("hits")[..., 0]

    def predict(self, X: Any) -> Array:
        """The best matching unit of each row."""
        return self._predict(Result.LABELS, X)[:, 0]

    def transform(self, X: Any) -> Array:
        """The row and the column of each row's best matching unit."""
        return np.stack(np.divmod(self.predict(X), self.model_.numbers("map")[1, 0]), axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(["map_row", "map_column"], object)

    def _on_map(self, name: str) -> Array:
        model = self._fitted()
        return model.numbers(name).reshape(*model.numbers("map", np.int64)[:, 0], -1)

    def _adopt_report(self) -> None:
        super()._adopt_report()
        self.labels_ = self.model_.numbers("labels", np.int64)[:, 0]


def load(path: Path) -> Any:
    """The fitted estimator of a model file from any interface, or of an ONNX network."""
    model = Model.load(path)
    kind, schema = model.text("kind").decode(), model.json("schema")
    kinds: dict[str, tuple[type[Estimator], ...]] = {
        "tree": (DecisionTreeClassifier, DecisionTreeRegressor),
        "ensemble": (GradientBoostingClassifier, GradientBoostingRegressor)
        if schema.get("loss")
        else (RandomForestClassifier, RandomForestRegressor),
        "network": (MLPClassifier, MLPRegressor),
        "linear": (SGDClassifier if schema.get("loss") == "logistic" else AveragedSVC,),
        "cluster": (SparseGridClustering if schema.get("density") else DBSCAN,),
        "som": (SelfOrganizingMap,),
    }
    estimator = kinds[kind][-1 if schema["targets"] else 0]()
    estimator._adopt(model)
    return estimator
