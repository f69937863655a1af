"""Tables with most of what a file can hold."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv

AWKWARD = [
    "<script>document.title = 'changed'</script>",
    '"><img id=injected>',
    "</title></svg></style><b id=injected>",
    "$x$ {0} %s &amp;",
    'it\'s "so" \\',
    "two\nlines",
    "温度 °C",
    "W" * 300,
]
ADULT = "age workclass fnlwgt education education-num marital-status occupation relationship race "
ADULT += "sex capital-gain capital-loss hours-per-week native-country income"


def messy_csv():
    """Of 60 different rows, the first three come again at the end."""
    rows = np.arange(60)
    frame = pd.DataFrame(
        {
            "age": np.where(rows % 10 == 9, "?", (20 + rows * 7 % 41).astype(str)),
            "price": [f"${1000 + 37 * (i * i % 53):,}.50" for i in rows],
            "ratio": np.where(rows == 7, np.inf, np.where(rows == 8, 900, rows % 13 / 4)),
            "empty": None,
            "same": "k",
            "day": [f"0{1 + i % 9}/0{1 + i % 4}/2020" for i in rows],
            "seen": [f"2021-03-{1 + i % 28:02}" for i in rows],
            "city": np.array(["Paris", " Paris", "Rome", "PARIS", "Oslo", "Paris"])[rows % 6],
            "won": np.where(rows == 30, "?", np.where(rows % 5 == 4, "yes", "no")),
        }
    )
    return pd.concat([frame, frame[:3]]).to_csv(index=False).encode()


READERS = {"pandas": pd.read_csv, "polars": pl.read_csv, "pyarrow": pyarrow.csv.read_csv}


def messy(library="pandas"):
    return READERS[library](io.BytesIO(messy_csv()))


def awkward():
    """Each name is a cell too, and each column gets into the suggested code."""
    rows = np.arange(48)
    cells = np.array([*AWKWARD[:3], None], object)
    columns = {name: cells[rows // (1 + j) % 4] for j, name in enumerate(AWKWARD)}
    return pd.DataFrame(columns | {"n": rows % 11 * 1e14, "m": rows % 13 * -1.2345e-200})


def adult(folder):
    return pd.read_csv(folder / "adult.data.gz", names=ADULT.split())
