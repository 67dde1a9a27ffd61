"""Arrays, sparse matrices and frames as the rows of the C library."""

import contextlib
import dataclasses
import sys
import weakref
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any

import numpy as np

from ._library import Array, Error, encoded, library, listed, view
from ._ranks import Ranks


def is_frame(values: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.DataFrame)


def is_sparse(values: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def reals(values: Any) -> Array:
    """The array itself if it has floats or doubles, and else an exact copy. Masked values are NaN."""
    values = np.asanyarray(values)
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise Error("Complex data not supported")
    if array.dtype.kind in "mMV":
        raise Error(f"values of type {array.dtype} must be converted to numbers first")
    narrow = np.can_cast(array.dtype, np.float32)
    array = array.astype(np.float32 if narrow else np.float64, copy=False)
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, array)
    in_place = array.flags.aligned and all(
        step > 0 and step % array.itemsize == 0 for step in array.strides
    )
    return array if in_place else array.copy()


def table(values: Any) -> Any:
    """A frame, compressed sparse rows, or a matrix of reals."""
    if not is_sparse(values) and not is_frame(values):
        if hasattr(values, "to_pandas"):
            return table(values.to_pandas())
        values = reals(values)
    if values.ndim != 2:
        raise Error(
            f"X must have 2 dimensions, not {values.ndim}. Reshape your data to rows x features"
        )
    if is_sparse(values):
        values = values.tocsr()
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
    return values


def names_of(values: Any) -> list[str]:
    """The names of a frame's columns or of a series, if they are all text."""
    names = list(getattr(values, "columns", [getattr(values, "name", None)]))
    return names if all(isinstance(name, str) for name in names) else []


@dataclasses.dataclass
class Coded:
    """A column of categories, as indices into `names`, with -1 where it is missing."""

    codes: Array
    names: list[str]

    def recoded(self, names: list[str]) -> Array:
        place = {name: i for i, name in enumerate(names)}
        numbers: Array = np.array([*map(place.get, self.names), np.nan], np.float32)[self.codes]
        return numbers


def has_words(series: Any) -> bool:
    """Whether a column has text, or truth values with gaps, and is not declared as categories."""
    if series.dtype.kind not in "OSU" or series.dtype.name == "category":
        return False
    kind = sys.modules["pandas"].api.types.infer_dtype(series)
    return kind not in ("floating", "integer", "mixed-integer-float", "decimal", "empty")


def check_words(features: Any) -> None:
    """Refuses columns of text that would be useless as categories."""
    if not is_frame(features) or all(dtype.kind not in "OSU" for dtype in features.dtypes):
        return
    for name, series in features.items():
        different = series.drop_duplicates() if has_words(series) else []
        if len(different) <= 20:
            continue
        if sys.modules["pandas"].to_numeric(different, errors="coerce").notna().mean() > 0.5:
            raise Error(
                f"the column {name!r} is text with mostly numbers; convert it by pandas.to_numeric, or by astype('category')"
            )
        if len(series) >= 50 and len(different) > 0.9 * len(series):
            raise Error(
                f"the column {name!r} has a word for nearly each row, like an identifier; drop it"
            )


def matched(features: Any, columns: list[dict[str, Any]]) -> Any:
    """The model's `columns` of a frame, with categories wherever the model has them."""
    names = [column["name"] for column in columns]
    categorical = [column["name"] for column in columns if column["categories"]]
    if not is_frame(features) or not names_of(features):
        if categorical:
            raise Error(
                f"the model has categories in {categorical[0]!r}, so X must be a frame with its columns"
            )
        return features
    if absent := [name for name in names if name not in features]:
        raise Error(f"X has no column {absent[0]!r}")
    if names and names != list(features.columns):
        features = features[names]
    numeric = [name for name in categorical if features[name].dtype.kind in "iuf"]
    return features.astype(dict.fromkeys(numeric, "category")) if numeric else features


def column_of(series: Any, declared: bool) -> Array | Coded:
    """With `declared`, a categorical column has also the categories that do not occur."""
    if declared and series.dtype.name == "category":
        return Coded(series.cat.codes.to_numpy(), [str(each) for each in series.cat.categories])
    if series.dtype == object and not has_words(series):
        return reals(series.to_numpy(na_value=np.nan))
    if series.dtype.kind in "ObSU":
        codes, different = series.factorize()
        return Coded(codes, [str(each) for each in different])
    if not isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return reals(series.to_numpy(np.float64, na_value=np.nan))
    if series.dtype.kind == "M":
        raise Error(
            f"the column {series.name!r} has dates, which must be converted to numbers first"
        )
    return reals(series)


class Rows:
    """A lodemill_data, with the arrays that it views. Only `finish` is collective."""

    def __init__(self, features: Any, declared: bool = False) -> None:
        self._as_parameter_ = c_void_p(library.lodemill_data_create())
        weakref.finalize(self, library.lodemill_data_free, self._as_parameter_).atexit = False
        self.arrays: list[Array] = []
        self.parts: list[Array | Coded] = []
        if is_sparse(features):
            starts, indices = map(np.ascontiguousarray, (features.indptr, features.indices))
            values = np.ascontiguousarray(reals(features.data))
            library.lodemill_data_set_sparse(
                self, features.shape[1], view(starts), view(indices), view(values)
            )
        elif not is_frame(features):
            self.parts = [features]
        elif set(features.dtypes) in ({np.dtype("float32")}, {np.dtype("float64")}):
            self.parts = [reals(features)]
        else:
            self.parts = [column_of(series, declared) for _, series in features.items()]
        self.describe("columns", names_of(features))

    def describe(self, option: str, items: list[str]) -> None:
        if items:
            library.lodemill_data_describe(self, encoded(f"{option}={listed(items)}"))

    def give(self, function: Callable[..., None], array: Array) -> None:
        self.arrays.append(array)
        function(self, view(array))

    def finish(self, ranks: Ranks | None = None) -> "Rows":
        """Sets the features. Their categories are those that occur on any of the `ranks`, sorted."""
        own = {i: part.names for i, part in enumerate(self.parts) if isinstance(part, Coded)}
        everyone = ranks.gather(own) if ranks else [own]
        with ranks.together() if ranks else contextlib.nullcontext():
            for i, part in enumerate(self.parts):
                names = sorted({name for theirs in everyone for name in theirs.get(i, [])})
                if names and not isinstance(part, Coded) and not np.isnan(part).all():
                    raise Error(f"feature {i} has numbers here, and categories on another rank")
                self.give(
                    library.lodemill_data_add_features,
                    part.recoded(names) if isinstance(part, Coded) else part,
                )
                if names:
                    library.lodemill_data_set_categories(self, i, encoded(listed(names)))
        return self
