from dataclasses import replace

from bench.works.balancing import CATEGORICAL, SMOTENC


def mixed(tables, rows, columns, n_categories):
    """The first column has up to four categories, and the second up to `n_categories`."""
    X, y = tables.imbalanced(rows, columns)
    X = X.copy()
    X[:, CATEGORICAL] = abs(X[:, CATEGORICAL]) * 1e5 // 1
    X[:, 0] %= 4
    X[:, 1] %= n_categories
    return X, y


def test_smotenc_with_many_categories(compare, tables):
    """imbalanced-learn would need 5 neighbours x 900,000 new rows x 10,000 cells."""
    work = replace(SMOTENC, peers={})
    compare(work, mixed(tables, 1_000_000, 10, 10_000), note="5% minority, 10,000 categories")
