from functools import cache

import numpy as np

import cuprep
from bench.harness import limits
from bench.harness.arguments import with_gaps
from bench.harness.arrays import library
from bench.harness.checks import equal_to
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.harness.peers import in_pandas, in_polars, on_arrays
from bench.harness.subjects import Subject


def with_some_whole_rows(X):
    """Only the first 16 columns have gaps, or a wide table would lose every row."""
    return np.c_[with_gaps(X[:, :16]), X[:, 16:]]


def whole_rows(X):
    return X[~np.isnan(X).any(axis=1)]


DROP_MISSING = Work(
    "drop_missing",
    lambda X: cuprep.drop_missing(X),
    lambda X: equal_to(whole_rows(X)),
    peers={
        "pandas": in_pandas(lambda frame: frame.dropna()),
        "polars, nulls only": in_polars(lambda frame: frame.drop_nulls()),
        "NumPy": on_arrays(whole_rows),
    },
    tolerance=0,
)


def gaps_of(X):
    return np.divmod(np.flatnonzero(np.isnan(np.asarray(X))), X.shape[1])


def cells_table(kind, rows, columns, **others):
    """A table of cells in the given library. The sweep's frames name their columns x0, x1, ..."""
    if kind == "numpy":
        return {"row": rows, "column": columns, **others}
    names = [f"x{j}" for j in range(columns.max() + 1)]
    if kind == "pandas":
        return pd.DataFrame({"row": rows, "column": pd.Index(names)[columns], **others}, copy=False)
    return pl.DataFrame({"row": rows, "column": pl.Series(names).gather(columns), **others})


def missing_cells_reference(X):
    rows, columns = np.isnan(X).nonzero()
    sample = slice(None, None, len(rows) // 1000 + 1)

    def error(found):
        places = [int(str(label).removeprefix("x")) for label in found["column"][sample]]
        return max(equal_to(rows)(found["row"]), equal_to(columns[sample])(places))

    return error


MISSING_CELLS = Work(
    "missing_cells",
    lambda X: cuprep.missing_cells(X),
    missing_cells_reference,
    peers={"NumPy": lambda X: cells_table(library(X), *gaps_of(X))},
    tolerance=0,
)


def with_entries(X):
    """The table with gaps, and a function that gives their values in a library's own table."""
    holed = with_gaps(X)
    rows, columns = gaps_of(holed)
    return holed, cache(lambda kind: cells_table(kind, rows, columns, value=X[rows, columns]))


def numpy_filled(X, entries):
    cells, out = entries("numpy"), X.copy(order="K")
    out[cells["row"], cells["column"]] = cells["value"]
    return out


def pandas_filled(frame, entries):
    cells, out = entries("pandas"), frame.to_numpy(copy=True)
    places, names = pd.factorize(cells["column"])
    out[cells["row"], frame.columns.get_indexer(names)[places]] = cells["value"]
    return pd.DataFrame(out, frame.index, frame.columns, copy=False)


def polars_filled(frame, entries):
    return frame.with_columns(
        frame[name].clone().scatter(cells["row"], cells["value"])
        for (name,), cells in entries("polars").group_by("column")
    )


FILL_CELLS = Work(
    "fill_cells",
    lambda X, entries: cuprep.fill_cells(X, entries(library(X))),
    lambda X, entries: equal_to(numpy_filled(X, entries)),
    peers={
        "pandas, unchecked": in_pandas(pandas_filled),
        "polars, unchecked": in_polars(polars_filled),
        "NumPy, unchecked": on_arrays(numpy_filled),
    },
    limit=limits.copy,
    tolerance=0,
)

SUBJECTS = [
    Subject("drop_missing", DROP_MISSING, with_some_whole_rows),
    Subject("missing_cells", MISSING_CELLS, with_gaps),
    Subject("fill_cells", FILL_CELLS, with_entries),
]
