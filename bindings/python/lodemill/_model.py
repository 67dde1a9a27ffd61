import ctypes
import json
import os
import warnings
from typing import Any, Self, TypeAlias

import numpy as np

from ._library import Array, DataWarning, Handle, Result, encoded, library, view
from ._rows import Rows, is_frame

Path: TypeAlias = str | os.PathLike[str]

# Python sees Ctrl-C between batches of this many rows.
BATCH = 1 << 18


class Picture(str):
    """The text of an SVG file, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


class Model:
    """A trained model, as C++ has it. A fitted estimator holds one as `model_`."""

    def __init__(self, handle: Handle) -> None:
        self._as_parameter_ = handle

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(
            Handle(library.lodemill_model_free, library.lodemill_load, encoded(os.fspath(path)))
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(
            Handle(library.lodemill_model_free, library.lodemill_load_bytes, content, len(content))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.text("safetensors"),)

    def save(self, path: Path) -> None:
        library.lodemill_save(self, encoded(os.fspath(path)))

    def text(self, name: str) -> bytes:
        """The "kind", "schema", "report", "svg", "json", "safetensors" or "onnx" of the model."""
        start, size = ctypes.POINTER(ctypes.c_char)(), ctypes.c_int64()
        library.lodemill_get_text(self, encoded(name), ctypes.byref(start), ctypes.byref(size))
        return bytes(start[: size.value])

    def json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.text(name)))

    def numbers(self, name: str, dtype: type = np.float64) -> Array:
        """A matrix of the model's, by the name that `lodemill_get` takes."""
        rows, columns = ctypes.c_int64(), ctypes.c_int64()
        library.lodemill_get_shape(self, encoded(name), ctypes.byref(rows), ctypes.byref(columns))
        values: Array = np.empty((rows.value, columns.value), dtype)
        library.lodemill_get(self, encoded(name), view(values))
        return values

    def predict(self, result: Result, features: Any, columns: int, threads: int) -> Array:
        """So many `columns` of results for each row of a `table`."""
        count = features.shape[0]
        results: Array = np.empty(
            (count, columns), np.int64 if result == Result.LABELS else np.float64
        )
        rows = features.iloc if is_frame(features) else features
        for first in range(0, count, BATCH):
            batch = rows[first : first + BATCH] if count > BATCH else features
            out = view(results[first : first + BATCH])
            if isinstance(batch, np.ndarray):
                library.lodemill_predict(self, result, view(batch), out, threads)
            else:
                library.lodemill_predict_data(self, result, Rows(batch).finish(), out, threads)
                for message in library.lodemill_last_warnings().decode().splitlines():
                    warnings.warn(message, DataWarning, stacklevel=4)
        return results
