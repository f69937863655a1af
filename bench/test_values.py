"""The frames are made beforehand, so each contender ignores the numbers that they spell."""

import numpy as np
import pytest

import cuprep
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl

FORMAT = "%d/%m/%Y %H:%M:%S"


def amounts(x):
    values = np.rint(x.astype(float) * 1e8) / 100
    return [f"{value:,.2f}" for value in values], pd.Series(values)


def times(x):
    values = pd.Series(pd.to_datetime(np.rint(x.astype(float) * 1e8), unit="s"))
    return values.dt.strftime(FORMAT), values


def pandas_chain(spell, text):
    text = text.str.strip().replace("?", None)
    if spell is times:
        return pd.to_datetime(text, format=FORMAT)
    return pd.to_numeric(text.str.replace(",", ""))


def polars_chain(spell, text):
    text = text.str.strip_chars().replace("?", None)
    if spell is times:
        return text.str.to_datetime(FORMAT)
    return text.str.replace_all(",", "").cast(pl.Float64)


@pytest.mark.parametrize("spell", [amounts, times])
def test_value_cleaner(compare, tables, spell):
    """Nearly every cell is distinct, so each has to be read."""
    pytest.importorskip("polars")
    X = tables.noise(500_000, 1)
    typed, expected = spell(X[:, 0])
    text = pd.DataFrame({"x": typed})
    columnar = pl.from_pandas(text)

    def error(found):
        found = found.to_pandas() if isinstance(found, pl.Series) else found
        return float(((found != expected) & ~(found.isna() & expected.isna())).mean())

    def cleaned(frame):
        return cuprep.ValueCleaner(decimal=".", dayfirst=True).fit_transform(frame)["x"]

    peers = {
        "pandas": lambda _: pandas_chain(spell, text["x"]),
        "polars": lambda _: polars_chain(spell, columnar["x"]),
    }
    work = Work("ValueCleaner", lambda _: cleaned(columnar), lambda _: error, peers)
    compare(work, X, note=spell.__name__)
