"""What the defaults drop from real tables: `python -m bench.real_losses [tuning] [count]`.

Every dropped column and row is printed, to be read.
"""

import contextlib
import io
import sys
import warnings

import numpy as np
import pandas as pd

import cuprep
from bench import real_tables


def outlier_share(X: pd.DataFrame) -> float:
    if X.select_dtypes("number").empty:
        return np.nan
    finite = X.replace([np.inf, -np.inf], np.nan)
    return 1 - len(cuprep.OutlierRemover().fit_resample(finite)[0]) / len(X)


def dropped_columns(X: pd.DataFrame) -> pd.DataFrame:
    explained = cuprep.AutoPreprocessor().fit(X).explain()
    return explained[explained["n_features"] == 0]


def rows_that_the_report_drops(X: pd.DataFrame) -> pd.DataFrame:
    names = {"X": X}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(cuprep.report(X).code, names)
    return X.drop(index=names["X"].index)


def main(half: str = "held_out", count: str = "200") -> None:
    shares, n_columns, n_dropped, n_repeats, n_rows_lost = [], 0, 0, 0, 0
    for name, X in getattr(real_tables, half)(int(count)):
        shares.append(outlier_share(X))
        try:
            dropped = dropped_columns(X)
        except ValueError as error:
            print(f"{name}: refused: {error}")
        else:
            n_columns, n_dropped = n_columns + X.shape[1], n_dropped + len(dropped)
            for each in dropped.itertuples():
                print(f"{name}: {each.column}: {each.reason}: {X[each.column].head(3).tolist()}")
        X = X.drop(columns="rownames", errors="ignore")  # which would make every row distinct
        lost = rows_that_the_report_drops(X)
        n_repeats, n_rows_lost = n_repeats + X.duplicated().sum(), n_rows_lost + len(lost)
        if len(lost):
            print(f"{name}: the report drops {len(lost)} of {len(X)} rows:\n{lost.head(3)}")
    print(f"OutlierRemover: {np.nanmean(shares):.2%} of rows, at most {np.nanmax(shares):.1%}")
    print(f"AutoPreprocessor: {n_dropped:,} of {n_columns:,} columns")
    print(f"report: {n_rows_lost:,} of {n_repeats:,} repeated rows")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
