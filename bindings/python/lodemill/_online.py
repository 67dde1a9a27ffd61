import contextlib
import os
import threading
from typing import Any, Generic, Self, TypeVar

from ._estimator import Estimator
from ._library import Handle, encoded, library
from ._model import Model, Path
from ._ranks import Ranks

E = TypeVar("E", bound=Estimator)


class Learner(Generic[E]):
    """Learns from rows as they arrive. With a communicator, `add`, `train`, `save` and `restore` are collective."""

    def __init__(self, estimator: E, memory: int | None, classes: Any) -> None:
        self._estimator: E = type(estimator)(**estimator.get_params(deep=False))
        self._estimator._is_online = True
        self._classes = classes
        self._notes = None
        self._model: E | None = None
        self._lock = threading.RLock()
        self._ranks = Ranks(estimator.comm, estimator.threads)
        with contextlib.ExitStack() as files:
            with self._ranks.together():
                options = estimator._options(files, memory=memory)
            arguments = self._ranks.context, estimator._method.encode(), options
            self._handle = Handle(
                library.lodemill_learner_free, library.lodemill_learner_create, *arguments
            )

    @property
    def trained(self) -> bool:
        """Whether `model` can predict."""
        with self._lock:
            return library.lodemill_learner_model(self._handle) is not None

    @property
    def model(self) -> E:
        """The model as it is now, as an estimator that later training leaves alone."""
        with self._lock:
            if self._model is None:
                self._model = type(self._estimator)(**self._estimator.get_params(deep=False))
                if address := library.lodemill_learner_model(self._handle):
                    copy = Handle(library.lodemill_model_free, library.lodemill_model_copy, address)
                    self._model._adopt(Model(copy), self._notes, self._ranks)
            return self._model

    def add(self, X: Any, y: Any = None, sample_weight: Any = None) -> None:
        """Offers rows to the replay memory. A rank may have none."""
        with self._lock:
            rows, notes = self._estimator._rows(self._ranks, X, y, sample_weight, self._classes)
            library.lodemill_learner_add(self._handle, rows)
            self._notes = self._notes if notes is None else notes

    def train(self, steps: int) -> dict[str, Any]:
        """Takes so many steps on the remembered rows, and returns the report."""
        with self._lock, self._ranks.interruptible():
            self._model = None
            library.lodemill_learner_train(self._handle, steps)
            return self.model.model_.json("report") if self.trained else {}

    def save(self, path: Path) -> None:
        """Writes the whole state, which a learner on any number of ranks can `restore`."""
        with self._lock:
            library.lodemill_learner_save(self._handle, encoded(os.fspath(path)))

    def restore(self, path: Path) -> None:
        with self._lock:
            self._model = None
            library.lodemill_learner_restore(self._handle, encoded(os.fspath(path)))


class LearnsOnline(Estimator):
    def online(self, memory: int | None = None, classes: Any = None) -> Learner[Self]:
        """A learner with these options that remembers up to `memory` rows.

        If the labels are words, and the first rows may lack some, `classes` lists them all.
        """
        return Learner(self, memory, classes)
