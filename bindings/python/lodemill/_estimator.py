"""What all estimators share: options as text, fitting, predicting, and keeping the model."""

import contextlib
import copy
import dataclasses
import numbers
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ._bases import BaseEstimator, NotFittedError
from ._library import Array, DataWarning, Error, Handle, Result, encoded, library, listed
from ._model import Model, Path, Picture
from ._ranks import Ranks, default_threads
from ._rows import Rows, check_words, matched, reals, table


def items_of(name: str, value: Any, files: contextlib.ExitStack) -> list[str]:
    """An option's value as the C library takes it. A model goes through one of the `files`."""
    if isinstance(value, Model):
        path = os.path.join(files.enter_context(tempfile.TemporaryDirectory()), "start.safetensors")
        value.save(path)
        return [path]
    if isinstance(value, Mapping):
        return [f"{key}={weight}" for key, weight in value.items()]
    if isinstance(value, bool | np.bool_):
        return [str(value).lower()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
    if name in ("map", "shape"):
        return ["x".join(map(str, value))]
    return [
        str(item) if isinstance(item, str | numbers.Number) else ":".join(map(str, item))
        for item in value
    ]


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):
    """
    comm: An mpi4py communicator. Then `fit` is collective, and takes this rank's rows.
    threads: The threads of this process; by default its share of the CPUs.
    missing: What becomes of missing values that the method cannot use; by default an error.
    """

    comm: Any = None
    threads: int | None = None
    missing: Literal["error", "drop", "mean"] | None = None

    _method: ClassVar[str]
    _takes_nan: ClassVar[bool] = False
    _is_online = False

    def __init_subclass__(cls, **more: Any) -> None:
        super().__init_subclass__(**more)
        if "_method" in vars(cls):  # A method's help goes on with that of its options.
            parts = (
                base.__doc__ for base in cls.__mro__[1:] if "__dataclass_fields__" in vars(base)
            )
            cls.__doc__ = f"{cls.__doc__}\n" + "".join(
                part.rstrip() for part in parts if part and part[0] == "\n"
            )

    def _fit(self, X: Any, y: Any = None, weights: Any = None) -> Self:
        ranks = Ranks(self.comm, self.threads)
        with contextlib.ExitStack() as stack:
            stack.callback(ranks.context.close)
            with ranks.together():
                options = self._options(stack)
            rows, notes = self._rows(ranks, X, y, weights)
            with ranks.interruptible():
                arguments = ranks.context, self._method.encode(), options, rows
                model = Model(
                    Handle(library.lodemill_model_free, library.lodemill_train, *arguments)
                )
        self._adopt(model, notes, ranks)
        self._adopt_report()
        return self

    def save(self, path: Path) -> None:
        """Writes the model as JSON, or as its name's ending says: .safetensors or .onnx. Local."""
        self._fitted().save(path)

    def plot(self) -> Picture:
        """A picture of the model, as the text of an SVG file."""
        return Picture(self._fitted().text("svg").decode())

    def _options(self, files: contextlib.ExitStack, **more: object) -> bytes:
        given = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)} | more
        return encoded(
            " ".join(
                f"{name.rstrip('_')}={listed(items_of(name, value, files))}"
                for name, value in given.items()
                if value is not None and name not in ("comm", "threads", "missing")
            )
        )

    def _rows(
        self, ranks: Ranks, X: Any, y: Any, weights: Any, classes: Any = None
    ) -> tuple[Rows, Any]:
        """This rank's rows, and what `_adopt` needs to know of `y`. Collective."""
        with ranks.together():
            X = table(X)
            if X.shape[1] == 0:
                raise Error(
                    f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required."
                )
            check_words(X)
            rows = Rows(X, declared=self._is_online)
            rows.describe("missing", [self.missing] if self.missing else [])
            if weights is not None:
                weights = reals(weights)
                if weights.shape != X.shape[:1]:
                    raise Error(
                        f"the weights have the shape {weights.shape}, for {X.shape[0]} rows"
                    )
                rows.give(library.lodemill_data_set_weights, weights)
        return rows.finish(ranks), self._give_y(ranks, rows, y, X.shape[0], classes)

    def _give_y(self, ranks: Ranks, rows: Rows, y: Any, count: int, classes: Any) -> Any:
        return None

    def _adopt(self, model: Model, notes: Any = None, ranks: Ranks | None = None) -> None:
        """Takes a trained or a loaded model. `notes` are what `_give_y` returned."""
        self.model_ = model
        self._schema = model.json("schema")
        self._rank_threads = ranks.threads if ranks and self.comm is not None else None
        self.n_features_in_: int = self._schema["width"]
        vars(self).pop("feature_names_in_", None)
        if self._schema["columns"]:
            self.feature_names_in_ = np.array(
                [column["name"] for column in self._schema["columns"]], object
            )

    def _adopt_report(self) -> None:
        self.report_ = self.model_.json("report")
        for message in self.report_.get("warnings", []):
            warnings.warn(message, DataWarning, stacklevel=4)

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call `fit` first")
        return self.model_

    def _threads(self) -> int:
        return self.threads or self._rank_threads or default_threads()

    def _predict(self, result: Result, X: Any, columns: int = 1) -> Array:
        model, X = self._fitted(), matched(table(X), self._schema["columns"])
        if X.shape[1] != self.n_features_in_:
            raise Error(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} features as input"
            )
        return model.predict(result, X, columns, self._threads())

    def __getstate__(self) -> dict[str, Any]:
        """A communicator, and the share of its CPUs, mean nothing in another process."""
        return {
            key: None if key in ("comm", "_rank_threads") else value
            for key, value in vars(self).items()
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __sklearn_clone__(self) -> Self:
        twin: Self = super(Estimator, copy.copy(self)).__sklearn_clone__()  # type: ignore[misc]
        twin.comm = self.comm
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._takes_nan or self.missing in ("drop", "mean")
        return tags

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A notebook shows a fitted estimator as its picture. It prefers HTML, which may be SVG."""
        kinds = ("image/svg+xml", "text/html")
        return {"text/plain": repr(self)} | (
            dict.fromkeys(kinds, str(self.plot())) if self.__sklearn_is_fitted__() else {}
        )
