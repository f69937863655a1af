"""A mixed table, rows that test its edges, and onnxruntime's answers for them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

NUMBERS, LABELS = ["size", "count", "stamp"], ["city", "code"]
START = 1_700_000_000_000_000_123


def training(rng, n_rows=80):
    """`count` has ties, which become edges of bins. float64 cannot tell `stamp`'s cells apart."""
    frame = pd.DataFrame(
        {
            "size": rng.lognormal(size=n_rows),
            "count": rng.integers(0, 6, n_rows) * 0.1,
            "stamp": START + rng.integers(0, 200, n_rows),
            "city": rng.choice(["Oslo", "Rome", 'it\'s "{0}"\n', "Łódź"], n_rows),
            "code": rng.choice([3, 7, 2**60 + 1, 2**60 + 2], n_rows),
        }
    )
    for name in ("size", "count", "city"):
        frame.loc[rng.choice(n_rows, 8), name] = None
    return frame, np.arange(n_rows) % 3


def awkward_rows(frame, rng, n_rows=12):
    odd = {
        "size": [None, np.nan, pd.NA, -5, 1e12, True, np.float32(0.3), np.int64(2), 0.0],
        "count": [None, pd.NA, 0.1 + 0.2, 0.3, -0.0, 7],
        "stamp": [START - 50, START + 999, np.int64(START + 1)],
        "city": [None, np.nan, pd.NA, "Paris", "oslo", np.str_("Rome")],
        "code": [2**60, 4, np.int64(7)],
    }
    rows = frame.iloc[rng.choice(len(frame), n_rows)].to_dict("records")
    for row in rows[3:]:
        for name in rng.choice(list(odd), 2):
            row[name] = odd[name][rng.integers(len(odd[name]))]
        if rng.random() < 0.3:
            del row[rng.choice(["size", "count", "city"])]
    return rows


def dense(result):
    return result.toarray() if scipy.sparse.issparse(result) else np.asarray(result)


def run_onnx(model, rows, missing_text=""):
    """Return all the model's outputs for a list of dicts."""
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session, feed = onnxruntime.InferenceSession(model.SerializeToString(), options), {}
    kinds = {"string": (object, missing_text), "int64": ("i8", -(2**63))}
    kinds |= {"double": ("f8", np.nan), "float": ("f4", np.nan)}
    for each in session.get_inputs():
        dtype, blank = kinds[each.type[7:-1]]
        cells = [blank if pd.isna(x := row.get(each.name)) else x for row in rows]
        feed[each.name] = np.array([[str(x) if dtype is object else x] for x in cells], dtype)
    return session.run(None, feed)
