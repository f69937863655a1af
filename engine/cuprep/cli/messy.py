"""The demo's messy table. It is an array of objects, so it needs no frame library."""

import numpy as np

_TOWNS = ["Paris", " Paris", "PARIS", "Lyon", "lyon ", "Nice", "Lille", "n/a"]
_PLANS = ["basic", "Basic", "plus", "premium"]


def customers(n_rows: int) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the names of the columns, their cells as people might type them, and who left."""
    rng = np.random.default_rng(0)

    def with_missing(values: np.ndarray, marker: str | None) -> np.ndarray:
        return np.where(rng.random(n_rows) < 0.08, np.array(marker, object), values)

    age = rng.integers(18, 80, n_rows).astype(np.float64)
    bill = rng.lognormal(6.5, 0.6, n_rows).round(2)
    days, plan = rng.integers(0, 3000, n_rows), rng.integers(0, len(_PLANS), n_rows)
    metres = rng.lognormal(8, 0.5, n_rows)
    columns = {
        "customer": np.array([f"C{number:07}" for number in rng.permutation(n_rows)]),
        "age": with_missing(age, None),
        "town": rng.choice(_TOWNS, n_rows),
        "plan": np.array(_PLANS)[plan],
        "bill": with_missing(np.array([f"${amount:,.2f}" for amount in bill]), "?"),
        "joined": (np.datetime64("2016-01-01") + days.astype("m8[D]")).astype(str),
        "metres to shop": metres,
        "km to shop": metres / 1000,
        "country": np.full(n_rows, "France"),
    }
    risk = (45 - age) / 15 + bill / 500 + days / 1500 - 1.5 * (plan >= 2) - 3
    left = (risk + rng.logistic(size=n_rows) > 0).astype(np.int64)
    return list(columns), np.column_stack([each.astype(object) for each in columns.values()]), left
