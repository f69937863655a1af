"""Tables in which it is known which columns matter."""

import numpy as np
import pandas as pd

LEVELS = (2, 2, 3, 5, 8, 12, 20, 30, 50, 50)


def categories(codes):
    return pd.Categorical(codes).rename_categories(lambda code: f"level {code}")


def with_noise(rng, signal, n_rows):
    """These columns, then ten continuous and ten categorical ones that tell nothing."""
    noise = [*rng.normal(size=(10, n_rows))]
    noise += [categories(rng.integers(size, size=n_rows)) for size in LEVELS]
    return pd.DataFrame(signal | {f"noise {j}": column for j, column in enumerate(noise)})


def additive(seed, n_rows):
    """A table and a quantity. The weak column gets weaker as the rows grow."""
    rng = np.random.default_rng(seed)
    linear, weak, error = rng.normal(size=(3, n_rows))
    group = rng.integers(6, size=n_rows)
    y = linear + 0.85 * (300 / n_rows) ** 0.4 * weak + 1.8 * (group % 2 - 0.5) + error / 2
    return with_noise(rng, {"linear": linear, "weak": weak, "group": categories(group)}, n_rows), y


def interacting(seed, n_rows):
    rng = np.random.default_rng(seed)
    a, b, error = rng.normal(size=(3, n_rows))
    return with_noise(rng, {"a": a, "b": b}, n_rows), np.sign(a * b) + error / 2
