"""Each scaler's definition, in exact fractions."""

import math
from fractions import Fraction

import numpy as np


def _quantile(values, share):
    ordered, position = sorted(values), (len(values) - 1) * share
    lower, upper = ordered[math.floor(position)], ordered[math.ceil(position)]
    return lower + (upper - lower) * (position % 1)


def _robust(values):
    lower, median, upper = (_quantile(values, Fraction(k, 4)) for k in (1, 2, 3))
    return median, upper - lower


def _mean_abs_dev(values):
    mean = sum(values) / len(values)
    return mean, sum(abs(x - mean) for x in values) / len(values)


def _decimal(values):
    scale = 1
    while any(abs(x) >= scale for x in values):
        scale *= 10
    return 0, scale


CENTRE_AND_SCALE = {
    "MinMaxScaler": lambda values: (min(values), max(values) - min(values)),
    "MaxAbsScaler": lambda values: (0, max(map(abs, values))),
    "RobustScaler": _robust,
    "MeanAbsDevScaler": _mean_abs_dev,
    "DecimalScaler": _decimal,
}


def scaled(name, X):
    columns = []
    for cells in X.T.tolist():
        centre, scale = CENTRE_AND_SCALE[name]([Fraction(x) for x in cells if x == x])
        columns.append([(Fraction(x) - centre) / (scale or 1) if x == x else x for x in cells])
    return np.array(columns, float).T
