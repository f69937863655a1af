"""Class labels of each type, from the integers 0, 1 and 2."""

import numpy as np
import pandas as pd

WORDS = np.array(["z", "bb", "c"])

LABELS = {
    "two classes": lambda y: np.minimum(y, 1),
    "booleans": lambda y: y > 0,
    "int8": lambda y: (5 - 4 * y).astype(np.int8),
    "uint32": lambda y: y.astype(np.uint32),
    "float32": lambda y: y.astype(np.float32),
    "text": lambda y: WORDS[y],
    "objects": lambda y: WORDS.astype(object)[y],
    "series": lambda y: pd.Series(WORDS[y], name="class"),
    "categories": lambda y: pd.Series(pd.Categorical.from_codes(y, WORDS)),
    "nullable": lambda y: pd.Series(y, dtype="Int64"),
    "frame": lambda y: pd.DataFrame({"class": y}),
    "column": lambda y: y[:, None],
    "list": lambda y: y.tolist(),
}
