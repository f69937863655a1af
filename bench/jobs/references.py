"""Checks of a job's answer for `table`, on some rows, against float64 fitted to `train`."""

import numpy as np

from bench.harness.arrays import blocks, library
from bench.harness.checks import cell_error, some_rows
from bench.jobs.tables import held_in, numbers_and_text


def filled_scaled_and_encoded(train, table, fill, one_hot, reach=np.inf):
    """Labels may be numbered in any order, so long as they part the rows alike.

    A number that is more than `reach` deviations out need only stay so.
    """
    rows = some_rows(table)
    sample, (numbers, text) = table[rows], numbers_and_text(train)
    expected = np.column_stack([_scaled(train[name], sample[name], fill) for name in numbers])
    labels = [train[name].drop_nulls().unique() for name in text]
    codes = [_codes(sample[name], known) for name, known in zip(text, labels, strict=True)]

    def error(answer):
        found, encoded = np.hsplit(_cells(answer, rows), [len(numbers)])
        if one_hot:
            groups = np.hsplit(encoded, np.cumsum([len(known) for known in labels[:-1]]))
            encoded = np.column_stack([_hot(group) for group in groups])
        alike = all(_part_alike(*pair) for pair in zip(encoded.T, codes, strict=True))
        return cell_error(*np.clip([found, expected], -reach, reach)) if alike else 1

    return error


def auto_preprocessed(train, table):
    """It fills with the mean, flags the cells that it filled, and draws in the far tails."""
    check = filled_scaled_and_encoded(train, table, "mean", one_hot=True, reach=4)
    return lambda answer: check(held_in("polars", answer).drop("^.*_missing$"))


def projected(train, table):
    """Mean-filled, scaled and on the first 8 principal axes, which may each point either way."""
    rows, mean = some_rows(table), np.nanmean(train, axis=0, dtype=np.float64)
    scatter = sum(part.T @ part for part in (np.nan_to_num(X - mean) for X in blocks(train)))
    norms = np.sqrt(scatter.diagonal())
    axes = np.linalg.eigh(scatter / np.outer(norms, norms))[1][:, :-9:-1]
    expected = np.nan_to_num(table[rows] - mean) / norms * len(train) ** 0.5 @ axes

    def error(answer):
        found = _cells(answer, rows)
        return cell_error(found * np.sign(np.sum(found * expected, axis=0)), expected)

    return error


def _cells(answer, rows):
    table = answer if library(answer) == "numpy" else held_in("polars", answer)
    return np.asarray(table[rows]).astype(np.float64)


def _scaled(train, cells, fill):
    train, cells = (column.to_numpy().astype(np.float64) for column in (train, cells))
    value = getattr(np, f"nan{fill}")(train)
    train, cells = (np.nan_to_num(column, nan=value) for column in (train, cells))
    return (cells - train.mean()) / train.std()


def _codes(cells, known):
    codes = {label: code for code, label in enumerate(known.filter(known.is_in(cells.implode())))}
    return np.array([codes.get(cell, -1) for cell in cells])


def _hot(indicators):
    """Which indicator is on in each row, or -1 unless that is a single 1 among zeros."""
    positions = indicators.argmax(axis=1)
    return np.where((indicators == np.eye(indicators.shape[1])[positions]).all(1), positions, -1)


def _part_alike(found, expected):
    pairs = set(zip(found, expected, strict=True))
    one_to_one = len(pairs) == len(set(found)) == len(set(expected))
    return one_to_one and np.array_equal(found == -1, expected == -1)
