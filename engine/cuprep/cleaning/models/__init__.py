"""The models of `ModelImputer`.

Each has `fit(X, summary, shares)`, which gives a tuple of arrays, and `fill(X, fitted)`. A column
of X holds numbers or the codes of categories, and has at least one value. Its entry in `shares`
is that of each level; for numbers it is `[1.0]`.
"""
