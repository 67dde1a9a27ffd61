"""The functions of lodemill.h. ctypes releases the GIL during each call."""

import ctypes
import enum
import pathlib
import weakref
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_double, c_int, c_int64, c_void_p
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


class Error(ValueError):
    """Bad data, options or files. In a collective call, all ranks raise it."""


class MpiError(RuntimeError):
    """MPI itself has failed, perhaps on this rank alone. Call `comm.Abort`."""


class DataWarning(UserWarning):
    """Something about the data or the run that may make a model or its predictions poor."""


class Result(enum.IntEnum):
    LABELS = 0
    OUTPUTS = 1
    PROBABILITIES = 2
    DECISION_VALUES = 3
    SPREAD = 4
    NOVELTY = 5
    JACOBIAN = 6


class View(ctypes.Structure):
    """A lodemill_array."""

    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("rows", c_int64),
        ("columns", c_int64),
        ("row_step", c_int64),
        ("column_step", c_int64),
    )


TYPES = {np.dtype(name): i for i, name in enumerate(["float32", "float64", "int32", "int64"])}
Observer = ctypes.CFUNCTYPE(c_int, c_double, c_double, c_void_p)


def view(array: Array) -> View:
    """A view of a matrix, or of a vector as one column. The caller keeps the array alive."""
    matrix = array[:, None] if array.ndim == 1 else array
    down, across = matrix.strides
    size = array.itemsize
    return View(
        array.ctypes.data, TYPES[array.dtype], *matrix.shape, down // size, across // size or 1
    )


def check(status: int, *_: object) -> None:
    if status != 0:
        raise (Error if status == 1 else MpiError)(
            library.lodemill_last_error().decode(errors="replace")
        )


def listed(items: Iterable[object]) -> str:
    """Items as the text of options has them."""
    escaped = (str(item).replace("\\", "\\\\").replace('"', '\\"') for item in items)
    return ",".join(f'"{item}"' for item in escaped)


def encoded(text: str) -> bytes:
    if "\0" in text:
        raise Error("a name, a category or an option has a zero character")
    return text.encode(errors="surrogateescape")


class Handle:
    """Owns an object of the library. `create` gets its `arguments` and the place of the object."""

    def __init__(self, free: Callable[..., None], create: Callable[..., None], *arguments: object):
        self._as_parameter_ = c_void_p()
        self.close = weakref.finalize(self, free, self._as_parameter_)
        self.close.atexit = False  # Another thread may still be using it.
        create(*arguments, ctypes.byref(self._as_parameter_))


def declare() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(next(pathlib.Path(__file__).parent.glob("liblodemill_c.*"))))
    at, text, status = c_void_p, c_char_p, object()
    signatures: dict[str, tuple[Any, ...]] = {
        "last_error": (text,),
        "last_warnings": (text,),
        "version": (text,),
        "mpi_version": (text,),
        "data_create": (at,),
        "data_free": (None, at),
        "data_add_features": (None, at, View),
        "data_set_sparse": (None, at, c_int64, View, View, View),
        "data_set_labels": (None, at, View),
        "data_set_targets": (None, at, View),
        "data_set_weights": (None, at, View),
        "data_describe": (None, at, text),
        "data_set_categories": (None, at, c_int64, text),
        "model_free": (None, at),
        "model_copy": (status, at, at),
        "load": (status, text, at),
        "load_bytes": (status, text, c_int64, at),
        "save": (status, at, text),
        "predict": (status, at, c_int, View, View, c_int),
        "predict_data": (status, at, c_int, at, View, c_int),
        "jacobian_product": (status, at, c_int, View, View, View, c_int),
        "get_shape": (status, at, text, at, at),
        "get": (status, at, text, View),
        "get_text": (status, at, text, at, at),
        "context_create_fortran": (status, c_int, c_int, at),
        "context_create_serial": (status, c_int, at),
        "context_free": (None, at),
        "context_threads": (c_int, at),
        "context_observe": (None, at, Observer, at),
        "train": (status, at, text, text, at, at),
        "learner_create": (status, at, text, text, at),
        "learner_add": (status, at, at),
        "learner_train": (status, at, c_int64),
        "learner_save": (status, at, text),
        "learner_restore": (status, at, text),
        "learner_free": (None, at),
        "learner_model": (at, at),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(loaded, f"lodemill_{name}")
        function.argtypes = arguments
        function.restype = c_int if result is status else result
        if result is status:
            function.errcheck = check
    return loaded


library = declare()
