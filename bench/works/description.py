import numpy as np
from scipy import stats

import cuprep
from bench.harness import limits
from bench.harness.contenders import Work
from bench.harness.libraries import pl
from bench.harness.peers import in_pandas, in_polars
from bench.harness.subjects import Subject

QUARTILES = [0.25, 0.5, 0.75]


def with_polars(frame, by=None):
    wanted = []
    for name in [name for name in frame.columns if name != by]:
        x = pl.col(name)
        own = [x.count(), x.null_count(), x.min(), x.max(), x.n_unique(), x.mode().min()]
        if frame.schema[name].is_numeric():
            own += [x.mean(), x.std(), x.skew(bias=False)]
            own += [x.quantile(share, "linear") for share in QUARTILES]
        wanted += [each.alias(f"{name}_{i}") for i, each in enumerate(own)]
    return frame.group_by(by).agg(wanted).sort(by) if by else frame.select(wanted)


def with_pandas(frame):
    found = frame.describe().T
    return found.assign(skew=frame.skew(), distinct=frame.nunique(), mode=frame.mode().iloc[0])


def with_numpy(X):
    """Each column is sorted once, for its quartiles, its distinct values and its mode."""
    found = []
    for column in np.asarray(X).T:
        x = np.sort(column)
        x = x[: x.searchsorted(np.nan)]
        places = np.multiply([0, *QUARTILES, 1], len(x) - 1)
        below, above = x[places.astype(int)], x[np.ceil(places).astype(int)]
        starts = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1], [True]]))
        mode = x[starts[np.diff(starts).argmax()]]
        centred = x - (mean := x.mean(dtype=np.float64))
        squares = centred * centred
        std = np.sqrt(squares.sum() / (len(x) - 1))
        skew = squares @ centred / std**3 * len(x) / (len(x) - 1) / (len(x) - 2)
        quartiles = below + (above - below) * (places % 1)
        found.append([len(x), mean, std, *quartiles, skew, len(starts) - 1, mode])
    return found


def reference(X):
    """The first column is checked."""
    x = X[:, 0].astype(np.float64)
    values, counts = np.unique(x, return_counts=True)
    expected = {
        "mean": x.mean(),
        "std": x.std(ddof=1),
        "median": np.median(x),
        "skew": stats.skew(x, bias=False),
        "distinct": len(values),
        "mode": values[counts.argmax()],
    }
    return lambda found: max(
        abs(found[name][0] - value) / max(abs(value), 1) for name, value in expected.items()
    )


DESCRIBE = Work(
    "describe",
    lambda X: cuprep.describe(X),
    reference,
    peers={
        "pandas": in_pandas(with_pandas),
        "polars": in_polars(with_polars),
        "NumPy": with_numpy,
    },
    limit=limits.read,
)

SUBJECTS = [Subject(DESCRIBE.name, DESCRIBE)]
