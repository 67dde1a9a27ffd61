import contextlib
import ctypes
import os
from typing import Any, Generic, Self, TypeVar

from ._estimator import Estimator
from ._library import Handle, encoded, library
from ._model import Model, Path
from ._ranks import Ranks

E = TypeVar("E", bound=Estimator)


class Learner(Generic[E]):
    """Learns from rows as they arrive. With a communicator, its methods are collective.

    `model` is an estimator that `train` and `restore` keep current. It can predict once `trained`.
    """

    def __init__(self, estimator: E, memory: int | None, classes: Any) -> None:
        self.model: E = type(estimator)(**estimator.get_params(deep=False))
        self._classes = classes
        self._notes = None
        self._ranks = Ranks(estimator.comm, estimator.threads)
        with contextlib.ExitStack() as files:
            with self._ranks.together():
                options = estimator._options(files, memory=memory)
            arguments = self._ranks.context, estimator._method.encode(), options
            self._handle = Handle(library.lodemill_learner_free, library.lodemill_learner_create, *arguments)
        self._view = Model(None, owner=self._handle)
        self._look()

    @property
    def trained(self) -> bool:
        return self.model.__sklearn_is_fitted__()

    def add(self, X: Any, y: Any = None, sample_weight: Any = None) -> None:
        """Offers rows to the replay memory. A rank may have none."""
        rows, notes = self.model._rows(self._ranks, X, y, sample_weight, self._classes)
        library.lodemill_learner_add(self._handle, rows)
        if self._notes is None:
            self._notes = notes

    def train(self, steps: int) -> dict[str, Any]:
        """Takes so many steps on the remembered rows, and returns the report."""
        try:
            with self._ranks.interruptible():
                library.lodemill_learner_train(self._handle, steps)
        finally:
            self._look()
        return self._view.json("report") if self.trained else {}

    def save(self, path: Path) -> None:
        """Writes the whole state, which a learner on any number of ranks can `restore`."""
        library.lodemill_learner_save(self._handle, encoded(os.fspath(path)))

    def restore(self, path: Path) -> None:
        library.lodemill_learner_restore(self._handle, encoded(os.fspath(path)))
        self._look()

    def _look(self) -> None:
        address = library.lodemill_learner_model(self._handle)
        self._view._as_parameter_ = ctypes.c_void_p(address)
        vars(self.model).pop("model_", None)
        if address:
            self.model._adopt(self._view, self._notes, self._ranks)


class LearnsOnline(Estimator):
    def online(self, memory: int | None = None, classes: Any = None) -> Learner[Self]:
        """A learner with these options that remembers up to `memory` rows.

        If the labels are words, and the first rows may lack some, `classes` lists them all.
        """
        return Learner(self, memory, classes)
