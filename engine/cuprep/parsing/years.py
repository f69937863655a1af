"""Years of two digits: where they stand in a date, and in which century."""

import datetime
from collections.abc import Hashable

import numpy as np

from cuprep.data.headings import words_of

LATEST = 2068  # as in POSIX
THIS_YEAR = 0  # stands for the year in which the cell is read

_BIRTHS = {"birth", "birthday", "birthdate", "born", "dob", "dateofbirth", "bday", "birthdt"}
_FUTURES = {"expiry", "expires", "expiration", "maturity", "matures", "due", "until", "retirement"}
_STEP = 10  # years, beyond which one date does not lead on to the next


def in_full(years: np.ndarray, latest: int) -> np.ndarray:
    """Years of two digits, in the hundred years that end with `latest`."""
    latest = latest or datetime.date.today().year
    return latest - (latest - years) % 100


def latest_year(years: np.ndarray, name: Hashable) -> int:
    """The end of the hundred years that hold a column's years of two digits.

    Nobody is born in the future, and other dates reach into it only by steps from today.
    """
    words, reached = set(words_of(name)), datetime.date.today().year
    if words & _FUTURES:
        return LATEST
    latest, years = THIS_YEAR if words & _BIRTHS else LATEST, np.unique(years)
    for year in np.sort(in_full(years, latest)).tolist():
        if year - reached > _STEP:
            latest = reached + _STEP
            break
        reached = max(reached, year)
    full = np.sort(in_full(years, latest))
    breaks = np.flatnonzero(np.diff(full) > 2 * _STEP)
    if len(breaks) and full[0] + 100 - full[-1] <= _STEP:
        return int(full[breaks[-1] + 1]) - 1  # one run of years, which `latest` cut in two
    return latest


def latest_beside(times: np.ndarray, name: Hashable) -> int:
    """The same for a column with years in full, should shorter ones come later."""
    if set(words_of(name)) & _BIRTHS:
        return THIS_YEAR
    if np.isnat(first := np.fmin.reduce(times, initial=np.datetime64("NaT", "us"))):
        return LATEST
    latest = int(first.astype("M8[Y]").astype(int)) + 1970 + 99
    return latest if datetime.date.today().year <= latest < LATEST else LATEST


def are_periods(times: np.ndarray) -> bool:
    """Whether three or more dates start or end their months, or recur within a year by months."""
    days = np.unique(times.astype("M8[D]"))
    months = days.astype("M8[M]")
    if len(days) < 3 or (days == months).all() or (days + 1 == months + 1).all():
        return len(days) >= 3
    steps = np.unique(np.diff(months)).astype(int)
    return len(steps) == 1 and 0 < steps[0] < 12 <= steps[0] * (len(days) - 1)


def span(times: np.ndarray) -> np.timedelta64:
    return np.fmax.reduce(times) - np.fmin.reduce(times)
