"""Person records with typing errors, like FEBRL's. `python -m bench.people ROWS` times a search."""

import sys
import time

import numpy as np

import cuprep
from bench.harness.libraries import pd

SYLLABLES = [a + b + c for a in "bcdfghjklmnprstvw" for b in "aeiou" for c in ("", "n", "r", "l")]
WAYS = np.array([" street", " place", " crescent", " avenue", " circuit", " road"], object)


def _words(rng, n_rows, n_words):
    """Some words are far more common than others."""
    parts = np.array(SYLLABLES, object)[rng.integers(len(SYLLABLES), size=(3, n_words))]
    return parts.sum(axis=0)[(n_words * rng.random(n_rows) ** 3).astype(int)]


def _mistyped(text, draw):
    at, letters = draw // 100 % (len(text) - 1), "123456789" if text.isdigit() else "aeioulnrs"
    if draw % 3 == 0 and text[at + 1] != "0":
        return text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    is_dropped = draw % 3 == 1 and not text.isdigit()
    return text[:at] + ("" if is_dropped else letters[draw // 3 % 9]) + text[at + 1 :]


def people(n_rows):
    """A frame, and each row's person. Three rows in ten are another row, typed again."""
    rng, n = np.random.default_rng(0), n_rows * 7 // 10
    days = np.datetime64("1920-01-01") + rng.integers(30_000, size=n)
    columns = {
        "given_name": _words(rng, n, 5_000),
        "surname": _words(rng, n, 100_000),
        "street_number": (10 + 400 * rng.random(n) ** 3).astype(int),
        "address_1": _words(rng, n, 30_000) + rng.choice(WAYS, n),
        "address_2": _words(rng, n, 50_000),
        "suburb": _words(rng, n, 10_000),
        "postcode": rng.integers(2000, 8000, n),
        "state": _words(rng, n, 8),
        "date_of_birth": np.strings.replace(days.astype(str), "-", "").astype(int),
        "soc_sec_id": rng.integers(10**6, 10**7, n),
    }
    person, order = (
        np.append(np.arange(n), rng.integers(n, size=n_rows - n)),
        rng.permutation(n_rows),
    )
    for name, originals in columns.items():
        values, fate = originals[person].astype(object), rng.random(n_rows)
        fate[:n] = 1
        typos = np.flatnonzero(fate < 0.15)
        draws = rng.integers(10**6, size=len(typos)).tolist()
        values[typos] = list(map(_mistyped, map(str, values[typos]), draws))
        replaced = (fate >= 0.15) & (fate < 0.2)
        values[replaced] = rng.choice(originals, replaced.sum())
        values = values if originals.dtype == object else values.astype(float)
        values[rng.random(n_rows) < 0.02] = None
        columns[name] = values[order]
    return pd.DataFrame(columns), person[order]


def listings(n_rows):
    """Two shops' names and descriptions of the same products, each in its own words and order."""
    rng, tables = np.random.default_rng(0), []
    models = _words(rng, n_rows, 300) + rng.integers(10**4, size=n_rows).astype(str).astype(object)
    names = np.stack([*(_words(rng, n_rows, size) for size in (500, 200, 5000, 5000)), models])
    details = _words(rng, 30 * n_rows, 20_000).reshape(30, n_rows)
    for _ in range(2):
        columns = {
            label: [" ".join(row[rng.random(len(row)) < kept]) for row in rng.permuted(x.T, axis=1)]
            for label, x, kept in (("name", names, 0.9), ("description", details, 0.6))
        }
        tables.append(pd.DataFrame(columns))
    return tables[0], tables[1][::-1].reset_index(drop=True)


def pair_f1(pairs, person):
    left, right = (np.asarray(pairs[side]) for side in ("left", "right"))
    sizes = np.bincount(person)
    return (
        2 * (person[left] == person[right]).sum() / (len(left) + (sizes * (sizes - 1) // 2).sum())
    )


if __name__ == "__main__":
    table, truth = people(int(sys.argv[1]))
    start = time.perf_counter()
    found = cuprep.near_duplicates(table)
    seconds = time.perf_counter() - start
    print(f"{len(found):,} pairs in {seconds:.1f} s, with an F1 of {pair_f1(found, truth):.4f}")
