"""Encodings by their definitions, a cell at a time. None is missing."""


def categories(column):
    return sorted({x for x in column if x is not None}) + [None] * (None in column)


def ordinal(column, missing):
    return [missing if x is None else categories(column).index(x) for x in column]


def one_hot(column):
    return [[float(x == category) for category in categories(column)] for x in column]


def concept(value, steps):
    for step in steps:
        if value is None:
            return None
        if isinstance(step, dict):
            value = step[value]
        else:
            value = step[1][sum(cut <= value for cut in step[0])]
    return value
