import decimal
import os
import pickle
import signal
import sys
import textwrap
import threading
import tracemalloc
import warnings
from xml.etree import ElementTree

import numpy
import pandas
import scipy.sparse
from installed import InstalledTest
from numpy.testing import assert_allclose, assert_array_equal
from test_scikit_learn import ESTIMATORS, made

import lodemill


def clouds(rows=600):
    random = numpy.random.default_rng(1)
    y = random.integers(2, size=rows)
    return random.normal(size=(rows, 3)) + 8 * y[:, None], y


def gardens():
    random = numpy.random.default_rng(2)
    frame = pandas.DataFrame(
        {
            "soil, top": pandas.Categorical(
                random.choice(['a "b"', "clay", "Löß"], 500), ["unused", "clay", "Löß", 'a "b"']
            ),
            "rain": random.normal(size=500).round(2),
            "shade": random.choice(["none", "some", None], 500),
            "beds": pandas.array(random.choice([1, 2, None], 500), "Int64"),
        }
    )
    grows = (frame["soil, top"] == "clay") ^ (frame.rain > 0.5)
    return frame, pandas.Series(numpy.where(grows, "yes", "no"), name="grows")


class Python(InstalledTest):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore", category=lodemill.DataWarning))

    def script(self, text, ranks=None):
        head = "import sys, numpy\nx = numpy.random.default_rng(1).normal(size=(300, 2))\n"
        return self.call(sys.executable, "-c", head + textwrap.dedent(text), ranks=ranks)

    def test_each_estimator_pickles_saves_loads_and_draws(self):
        x, y = clouds()
        for kind in ESTIMATORS:
            with self.subTest(kind.__name__):
                fitted = made(kind).fit(x, y)
                fitted.save(self.folder / "model.json")
                for other in (
                    pickle.loads(pickle.dumps(fitted)),
                    lodemill.load(self.folder / "model.json"),
                ):
                    assert_array_equal(other.predict(x), fitted.predict(x))
                self.assertIn(
                    "svg", ElementTree.fromstring(fitted._repr_mimebundle_()["image/svg+xml"]).tag
                )
                self.assertIn("threads:", kind.__doc__)

    def test_a_frame_gives_the_model_of_its_csv_and_is_matched_by_name(self):
        frame, y = gardens()
        frame.join(y).to_csv(self.folder / "gardens.csv", index=False)
        for method, estimator in {
            "tree": lodemill.DecisionTreeClassifier(),
            "svm": lodemill.AveragedSVC(missing="mean"),
        }.items():
            self.run_program(
                method,
                "gardens.csv",
                "--model",
                "model.json",
                *(["--missing", "mean"] * (method == "svm")),
            )
            self.assertEqual(
                estimator.fit(frame, y).model_.text("json").decode(), self.read("model.json")
            )
            assert_array_equal(estimator.predict(frame.iloc[:, ::-1]), estimator.predict(frame))
            for row in range(10):
                self.assertEqual(
                    estimator.predict(frame[row : row + 1]), estimator.predict(frame)[row]
                )
            with self.assertRaisesRegex(lodemill.Error, "rain"):
                estimator.predict(frame.drop(columns="rain"))

    def test_every_layout_gives_the_same_model(self):
        x, y = clouds()
        x = x.round().clip(0)
        fit = lodemill.GradientBoostingClassifier(trees=3).fit
        wanted = fit(x, y).predict_proba(x)
        padded = numpy.zeros(len(x), [("flag", "u1"), ("x", "f8", 3)])
        padded["x"] = x
        same = [
            numpy.asfortranarray(x),
            x[::-1].copy()[::-1],
            x.repeat(2, 1)[:, ::2],
            padded["x"],
            x.tolist(),
            scipy.sparse.csc_array(x),
        ]
        for other in same + [x.astype(kind) for kind in ("f2", "f4", ">f8", "u1", "i8", object)]:
            assert_array_equal(fit(other, y).predict_proba(other), wanted)

    def test_masked_values_are_missing(self):
        x, y = clouds()
        masked = numpy.ma.masked_greater(x, 9)
        models = [
            lodemill.DecisionTreeRegressor().fit(each, y * x[:, 0]).model_.text("json")
            for each in (masked, masked.filled(numpy.nan))
        ]
        self.assertEqual(*models)

    def test_arrays_are_not_copied(self):
        x, y = clouds(20_000)
        x = x.repeat(20, 1)
        for given in (x, numpy.asfortranarray(x, "f4"), pandas.DataFrame(x)):
            tracemalloc.start()
            lodemill.DecisionTreeClassifier().fit(given, y).predict(given)
            self.assertLess(tracemalloc.get_traced_memory()[1], x.nbytes / 8)
            tracemalloc.stop()

    def test_labels_come_back_as_they_were_given(self):
        x, y = clouds()
        for classes in ([False, True], [-7, 2**60 + 1], [1.0, 3.0], ["10", "9"], [b"a", b"b"]):
            labels = numpy.array(classes)[y]
            found = lodemill.SGDClassifier().fit(x, labels).predict(x)
            assert_array_equal(found, labels, strict=True)

    def test_truth_values_survive_a_file_and_a_first_batch_of_one_class(self):
        x, y = clouds()
        learner = lodemill.SGDClassifier().online()
        learner.add(x[y == 1], y[y == 1] == 1)
        learner.add(x, y == 1)
        learner.train(100)
        learner.model.save(self.folder / "model.json")
        for model in (learner.model, lodemill.load(self.folder / "model.json")):
            assert_array_equal(model.predict(x), y == 1, strict=True)

    def test_text_that_is_no_category_is_refused(self):
        frame, y = gardens()
        tree = lodemill.DecisionTreeClassifier()
        with self.assertRaisesRegex(lodemill.Error, "'rain' is text with mostly numbers"):
            tree.fit(frame.assign(rain=["?", *frame.rain[1:].astype(str)]), y)
        with self.assertRaisesRegex(lodemill.Error, "'plot'.* identifier"):
            tree.fit(frame.assign(plot=[f"p{i}" for i in frame.index]), y)
        wanted = tree.fit(frame, y).model_.text("json")
        self.assertEqual(
            tree.fit(frame.assign(rain=frame.rain.map(decimal.Decimal)), y).model_.text("json"),
            wanted,
        )

    def test_categories_are_never_taken_for_their_codes(self):
        frame = pandas.DataFrame({"plan": [1, 2, 3] * 50})
        tree = lodemill.DecisionTreeClassifier().fit(frame.astype("category"), frame.plan == 2)
        assert_array_equal(tree.predict(frame.assign(day=pandas.Timestamp(0))), frame.plan == 2)
        with self.assertRaisesRegex(lodemill.Error, "must be a frame"):
            tree.predict(frame.to_numpy())
        with self.assertWarnsRegex(lodemill.DataWarning, 'did not see, such as "4"'):
            tree.predict(frame + 1)

    def test_a_wrong_option_is_named(self):
        for option, message in (
            ({"trees": 1.5}, "trees"),
            ({"loss": "cubic"}, "give one of"),
            ({"class_weights": {5: 2}}, "5"),
        ):
            with self.assertRaisesRegex(lodemill.Error, message):
                lodemill.GradientBoostingClassifier(**option).fit(*clouds())

    def test_training_goes_on_from_a_model(self):
        x, _ = clouds()
        first = lodemill.GradientBoostingRegressor(trees=2).fit(x, x[:, 0])
        more = lodemill.GradientBoostingRegressor(trees=2, start=first.model_).fit(x, x[:, 0])
        self.assertGreater(more.score(x, x[:, 0]), first.score(x, x[:, 0]) + 0.1)

    def test_a_learner_is_a_surrogate(self):
        x, _ = clouds(2000)
        network = lodemill.MLPRegressor(hidden=(16,), activation="silu")
        learner, twin = network.online(), network.online()
        self.assertFalse(learner.trained)
        for part in [*numpy.split(x, 4), x[:0]]:
            learner.add(part, part @ [1, 2, 3])
            learner.train(400)
        learner.save(self.folder / "state")
        twin.restore(self.folder / "state")
        model = twin.model
        twin.train(10)
        assert_array_equal(model.predict(x), learner.model.predict(x))
        assert_allclose(model.jacobian(x).mean(0), [[1, 2, 3]], atol=0.2)
        assert_allclose(
            model.jvp(x, x), numpy.einsum("roi,ri->ro", model.jacobian(x), x), atol=1e-3
        )
        assert_allclose(model.vjp(x, numpy.ones(len(x))), model.jacobian(x)[:, 0], atol=1e-4)
        assert_array_equal(model.novelty_scores([[0, 0, 0], [30, 0, 0]]) > 1, [False, True])

    def test_a_learner_keeps_the_meaning_of_words(self):
        frame, _ = gardens()
        frame = frame.iloc[:, :2]
        y = numpy.where(frame["soil, top"] == "clay", "wet", "dry")
        learner = lodemill.SGDClassifier().online()
        for rows in (slice(None), y == "wet", y == "dry"):
            learner.add(frame[rows], y[rows])
            learner.train(200)
        assert_array_equal(learner.model.predict(frame), y)

    def test_a_catalogue_describes_the_groups(self):
        x, y = clouds()
        found = lodemill.DBSCAN(radius=3).fit(x, masses=1 + y)
        self.assertEqual(sorted(found.catalogue_["masses"]), [sum(y == 0), 2 * sum(y)])
        assert_array_equal(found.catalogue_["sizes"], numpy.bincount(found.labels_))
        self.assertEqual(len(found.core_sample_indices_), len(x))

    def test_another_thread_runs_and_ctrl_c_stops_a_fit(self):
        timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        with self.assertRaises(KeyboardInterrupt):
            lodemill.MLPClassifier(epochs=10**7).fit(*clouds())
        self.assertIs(signal.getsignal(signal.SIGINT), signal.default_int_handler)

    def test_the_library_fits_the_thread_storage_that_other_packages_leave(self):
        headers = self.call("readelf", "--segments", "--wide", lodemill.library._name)
        (storage,) = (line.split() for line in headers.splitlines() if line.split()[:1] == ["TLS"])
        self.assertLessEqual(int(storage[5], 16), 128)

    def test_it_needs_neither_scikit_learn_nor_mpi(self):
        self.script("""
            sys.modules["sklearn"] = None
            import ctypes, lodemill
            tree = lodemill.DecisionTreeRegressor().set_params(max_depth=8)
            assert tree.fit(x, x[:, 0]).score(x, x[:, 0]) > 0.95
            assert repr(tree) == "DecisionTreeRegressor(max_depth=8)"
            assert lodemill.AveragedSVC().fit(x, x[:, 0] > 0).score(x, x[:, 0] > 0) > 0.95
            started = ctypes.c_int(1)
            lodemill._library.library.MPI_Initialized(ctypes.byref(started))
            assert started.value == 0
        """)

    def test_ranks_agree_on_words_and_fail_together(self):
        output = self.script(
            """
            import os, pickle, threading, lodemill, pandas, sklearn.base
            from mpi4py import MPI
            comm = MPI.COMM_WORLD.Dup()
            frame = pandas.DataFrame({"x": x[:, 0], "rank": f"r{comm.rank}"})[: 300 * (comm.rank < 2)]
            y = numpy.full(len(frame), ["b", "a", "c"][comm.rank])
            tree = sklearn.base.clone(lodemill.DecisionTreeClassifier(comm=comm)).fit(frame, y)
            assert tree.comm is comm and list(tree.classes_) == ["a", "b"]
            assert (pickle.loads(pickle.dumps(tree)).predict(frame) == y).all()

            def outcome(estimator, *data):
                try:
                    estimator.set_params(comm=comm).fit(*data)
                except (ValueError, KeyboardInterrupt) as error:
                    sys.stdout.write(f"{type(error).__name__}\\n")

            outcome(lodemill.DBSCAN(radius=1), x if comm.rank != 1 else x[0])
            outcome(lodemill.AveragedSVC(), x, None if comm.rank == 1 else x[:, 0] > 0)
            outcome(lodemill.DBSCAN(radius=1, min_size="x" if comm.rank == 1 else 1), x)
            if comm.rank == 1:
                threading.Timer(1, os.kill, (os.getpid(), 2)).start()
            outcome(lodemill.MLPRegressor(epochs=10**7), x, x[:, 0])
        """,
            ranks=3,
        )
        self.assertEqual(sorted(output.split()), ["Error"] * 9 + ["KeyboardInterrupt"] * 3)
