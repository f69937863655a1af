"""`match_schemas` on real tables: `python -m bench.real_schemas held_out 200`.

Each table's even rows meet its odd rows, whose names are abbreviated or get a suffix, and of which
a third of the columns are gone. Each table also meets the next, with which it shares nothing.
"""

import re
import sys
from itertools import pairwise

import numpy as np

import cuprep
from bench import real_tables


def renamed(name: str, rng: np.random.Generator) -> str:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name) or [name]
    ways = (lambda w: w[:3], lambda w: w[0] + re.sub("[aeiou]", "", w[1:]), lambda w: w[:2])
    longest = int(np.argmax(list(map(len, words))))
    if (way := int(rng.integers(len(ways) + 1))) < len(ways):
        words[longest] = ways[way](words[longest])
    return "_".join(words + ["value"] * (way == len(ways)))


def main(half: str, count: str) -> None:
    rng, tables = np.random.default_rng(0), getattr(real_tables, half)(int(count))
    tables = [table.drop(columns="rownames", errors="ignore") for _, table in tables]
    n_true = n_right = n_wrong = n_unrelated = 0
    for table, following in pairwise(table for table in tables if table.shape[1] > 2):
        names = {renamed(name, rng): name for name in table if rng.random() < 2 / 3}
        if names:
            other = table[1::2][list(names.values())].set_axis(list(names), axis=1)
            found = cuprep.match_schemas(table[::2], other)
            is_right = found["left"] == found["right"].map(names).astype(object)
            n_true, n_right = n_true + len(names), n_right + is_right.sum()
            n_wrong += (~is_right).sum()
        found = cuprep.match_schemas(table, following)
        n_unrelated += (found["left"].str.lower() != found["right"].str.lower()).sum()
    print(f"{n_right} of {n_true} renamed columns found, and {n_wrong} wrong pairs")
    print(f"{n_unrelated} pairs of other names between unrelated tables")


if __name__ == "__main__":
    main(*sys.argv[1:])
