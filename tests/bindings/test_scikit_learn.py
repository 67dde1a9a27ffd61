import unittest
import warnings

import numpy
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import lodemill

ESTIMATORS = [
    getattr(lodemill, name) for name in lodemill.__all__ if hasattr(getattr(lodemill, name), "fit")
]


def made(kind):
    """With default options, but for the one that has no default."""
    return kind(radius=0.5) if kind is lodemill.DBSCAN else kind()


def exceptions_of(estimator):
    if not is_classifier(estimator) and not is_regressor(estimator):
        return {}
    reason = (
        "Sampling, pruning, scaling and stopping count rows, so a weight is not a number of copies."
    )
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


class ScikitLearn(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def test_each_estimator_passes_its_checks(self):
        self.assertEqual(len(ESTIMATORS), 13)
        for kind in ESTIMATORS:
            with self.subTest(kind.__name__):
                exceptions = exceptions_of(kind())
                self.assertLessEqual(len(exceptions), 3)
                results = check_estimator(
                    made(kind), expected_failed_checks=exceptions, on_fail=None
                )
                failures = [
                    f"{each['check_name']}: {each['exception']}"
                    for each in results
                    if each["status"] == "failed"
                ]
                self.assertFalse(failures, "\n".join(failures))

    def test_each_estimator_is_tuned_in_a_pipeline(self):
        x, y = make_classification(
            600, 4, n_redundant=0, n_clusters_per_class=1, class_sep=3, random_state=0
        )
        for kind in ESTIMATORS:
            with self.subTest(kind.__name__):
                supervised = is_classifier(kind()) or is_regressor(kind())
                option = {"min_size": [2, 12]} if hasattr(kind, "min_size") else {"threads": [1, 2]}
                pipeline = make_pipeline(StandardScaler(), made(kind))
                grid = {
                    f"{pipeline.steps[-1][0]}__{name}": values for name, values in option.items()
                }
                search = GridSearchCV(
                    pipeline,
                    grid,
                    cv=2,
                    scoring=None if supervised else "homogeneity_score",
                    error_score="raise",
                )
                self.assertGreater(search.fit(x, y).best_score_, 0.8 if supervised else -numpy.inf)
