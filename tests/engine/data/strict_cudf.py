"""A stand-in for cuDF on the virtual GPU, with only the calls that cuprep makes.

It follows the source of cuDF and pylibcudf 26.10. pandas holds the cells, and each conversion adds
to the virtual GPU's traffic. Integers keep their NumPy type beside nulls. A buffer starts before
its column does, as a slice's does, and has rubbish in the place of each null.
"""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from tests.virtual_gpu.device_array import counts, ndarray, storage

OFFSET, RUBBISH = 3, 77
options = {"spill": False}
get_option = options.get


def _n_bytes(data):
    return int(np.sum(data.memory_usage(deep=True)))


def _is_masked(dtype):
    return isinstance(dtype, pd.api.extensions.ExtensionDtype) and dtype.kind in "fiub"


def _nullable(held):
    return held.convert_dtypes() if held.dtype.kind in "iub" else held


class CategoricalDtype(pd.CategoricalDtype):
    """cuDF's own types show their name only as `name`."""

    __str__ = pd.CategoricalDtype.__repr__


class _Frame:
    """`typed` holds the positions of the columns whose type is one of pandas' nullable ones."""

    @classmethod
    def holding(cls, held, typed=()):
        frame = object.__new__(cls)
        frame.held, frame.typed = held, set(typed)
        return frame

    def _like(self, held):
        return self.holding(held, self.typed)

    ndim = property(lambda self: self.held.ndim)
    shape = property(lambda self: self.held.shape)

    def __len__(self):
        return len(self.held)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a host NumPy array via __array__ is not allowed")

    def __iter__(self):
        raise TypeError("object is not iterable")

    @property
    def index(self):
        return Index.holding(self.held.index)

    @index.setter
    def index(self, index):
        self.held = self.held.set_axis(index.held)

    def head(self, n):
        return self._like(self.held.head(n))

    def take(self, indices):
        return self._like(self.held.take(storage(indices)))

    def reset_index(self, *, drop):
        return self._like(self.held.reset_index(drop=drop))


class Index(_Frame):
    def to_pandas(self):
        counts.download_bytes += _n_bytes(self.held)
        return self.held


class Series(_Frame):
    def __init__(self, data, *, nan_as_null):
        assert nan_as_null, "the stand-in holds a null as NaN"
        if not isinstance(data, ndarray) or data.ndim != 1 or data.dtype == np.float16:
            raise TypeError(f"cuDF has no column for {data!r}")
        self.held, self.typed = pd.Series(storage(data), copy=False), set()

    name = property(lambda self: self.held.name)
    null_count = property(lambda self: int(self.held.isna().sum()))

    @property
    def dtype(self):
        if (dtype := self.held.dtype) == "category":
            return CategoricalDtype(dtype.categories, dtype.ordered)
        return dtype.numpy_dtype if _is_masked(dtype) and not self.typed else dtype

    def isna(self):
        return Series.holding(self.held.isna())

    def astype(self, dtype):
        return Series.holding(self.held.astype(dtype), [0] * _is_masked(dtype))

    def mask(self, cond):
        return self._like(_nullable(self.held).mask(storage(cond)))

    def factorize(self):
        """The labels come in no set order."""
        codes, labels = self.held[::-1].factorize()
        labels = labels.astype(self.dtype) if _is_masked(labels.dtype) else labels
        return ndarray(codes[::-1].astype(np.int64)), Index.holding(labels)

    def to_pylibcudf(self):
        dtype = getattr(self.dtype, "numpy_dtype", self.dtype)
        if dtype.kind in "fiub":
            cells = self.held.to_numpy(dtype, na_value=dtype.type(RUBBISH))
        else:
            cells = np.zeros(len(self), np.uint8)
        buffer = np.concatenate([np.full(OFFSET, RUBBISH).astype(cells.dtype), cells])
        span = SimpleNamespace(ptr=buffer.ctypes.data, size=buffer.nbytes, owner=buffer)
        column = SimpleNamespace(data=lambda: span, offset=lambda: OFFSET)
        return column, {"name": self.name, "index": self.index}

    def _plain(self, nullable=False):
        if not _is_masked(self.held.dtype) or self.typed or nullable:
            return self.held.copy()
        if not self.null_count:
            return self.held.astype(self.dtype)
        return self.held.astype(object if self.dtype.kind == "b" else float)

    def to_pandas(self, *, nullable=False):
        counts.download_bytes += _n_bytes(self.held)
        return self._plain(nullable)


class DataFrame(_Frame):
    def __init__(self, data=None, index=None):
        columns = list((data or {}).values())
        if not all(isinstance(column, Series) for column in columns):
            raise TypeError("the stand-in makes a frame only from series")
        if not all(x.held.index.equals(pd.RangeIndex(len(columns[0]))) for x in columns):
            raise ValueError("cuDF would align these series by their indexes")
        held = {name: column.held for name, column in (data or {}).items()}
        self.held = pd.DataFrame(held, index=index and index.held)
        self.typed = {j for j, column in enumerate(columns) if column.typed}

    @property
    def columns(self):
        return self.held.columns

    @columns.setter
    def columns(self, names):
        if len(set(names)) < len(names):
            raise ValueError("Duplicate column names are not allowed")
        self.held = self.held.set_axis(names, axis=1)

    @property
    def dtypes(self):
        return pd.Series({name: column.dtype for name, column in self.items()})

    def __getitem__(self, name):
        return Series.holding(self.held[name], [0] * (self.columns.get_loc(name) in self.typed))

    def items(self):
        return ((name, self[name]) for name in self.columns)

    def to_pylibcudf(self):
        return [column.to_pylibcudf()[0] for _, column in self.items()], {"index": self.index}

    def to_pandas(self):
        counts.download_bytes += _n_bytes(self.held)
        frame = self.held.copy()
        for j, (_, column) in enumerate(self.items()):
            frame.isetitem(j, column._plain().array if column.dtype != object else column.held)
        return frame


def read(data):
    """Return pandas' data as a reader would give it, with NumPy's types of number."""
    return (Series if data.ndim == 1 else DataFrame).holding(data.copy())


def from_pandas(data):
    counts.upload_bytes += _n_bytes(data)
    columns = [data] if data.ndim == 1 else [column for _, column in data.items()]
    if any(pd.api.types.infer_dtype(column).startswith("mixed") for column in columns):
        raise TypeError("Cannot create column with mixed types")
    made = read(data)
    made.typed = {j for j, column in enumerate(columns) if _is_masked(column.dtype)}
    return made


def concat(objs, *, ignore_index):
    types = {tuple(map(str, [x.dtype] if x.ndim == 1 else x.dtypes)) for x in objs}
    assert len(types) == 1, "the stand-in knows nothing of cuDF's common types"
    return objs[0]._like(pd.concat([x.held for x in objs], ignore_index=ignore_index))
