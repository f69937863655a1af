"""Changing the data's origin, units, order or pieces changes a result only by its laws."""

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import cuprep
from tests.engine.laws import LAWS, SUBJECTS, Change, assert_close, each_subject, result_of
from tests.engine.public_names import each_name

SEEDS = st.integers(0, 2**32 - 1)
FEW = settings(max_examples=2, phases=[Phase.generate])


def table_for(entry, rng):
    """Multiples of 1/1024, which stay exact when shifted or scaled by a power of two."""
    X, y = entry.data(rng, int(rng.integers(24, 70)))
    X = (X * 1024).round() / 1024
    if entry.skips_missing:
        X[rng.choice(len(X), 3, replace=False), [1, 2, 3]] = np.nan
    return X, y


def changes_for(rng, n_rows):
    return {
        "shift": Change(shift=rng.integers(-(10**6), 10**6, 4)),
        "scale": Change(scale=2.0 ** rng.integers(-60, 60)),
        "stretch": Change(scale=2.0 ** rng.integers(-20, 20, 4)),
        "rows": Change(rows=rng.permutation(n_rows)),
        "columns": Change(columns=[0, *np.roll([1, 2, 3], rng.integers(1, 3))]),  # 0 has a role
        "classes": Change(),
    }


def test_every_name_has_its_laws():
    assert set(LAWS) == {entry.name for entry in SUBJECTS}


@each_subject()
@FEW
@given(seed=SEEDS)
def test_a_result_follows_its_laws(entry, seed):
    rng = np.random.default_rng(seed)
    X, y = table_for(entry, rng)
    before = result_of(entry, X, y)
    for kind, change in changes_for(rng, len(X)).items():
        if callable(law := getattr(LAWS[entry.name], kind)):
            labels = np.array(["usual", "rare"])[y] if kind == "classes" else y[change.rows]
            assert_close(result_of(entry, change.of(X), labels), law(before, change), kind)


@each_subject()
@FEW
@given(seed=SEEDS, limit=st.integers(20_000, 60_000))
def test_any_memory_limit_gives_the_same_result(entry, seed, limit):
    X, y = entry.data(np.random.default_rng(seed), 200 if entry.searches or entry.nominal else 2000)
    expected = result_of(entry, X, y)
    with cuprep.config_context(memory_limit=limit):
        assert_close(result_of(entry, X, y), expected, limit)


def pieces_of(rng, n_rows, least=1):
    """Slices of any lengths. The first has `least` rows, and two others have one."""
    cuts = sorted({0, least, least + 1, n_rows - 1, n_rows, *rng.integers(least, n_rows, 2)})
    return list(map(slice, cuts[:-1], cuts[1:]))


@each_name(lambda entry: entry.use and entry.name != "SequenceImputer")
@FEW
@given(seed=SEEDS)
def test_a_row_gets_the_same_result_in_any_company(backend, entry, seed):
    rng = np.random.default_rng(seed)
    X, y = table_for(entry, rng)
    with cuprep.config_context(backend="cpu"):
        fitted = entry.make().fit(X, y)
        expected = entry.use(fitted, X)
    parts = [entry.use(fitted, X[piece]) for piece in pieces_of(rng, len(X))]
    assert_close(np.concatenate(parts), expected, seed)


@each_name(lambda entry: entry.make and hasattr(entry.make(), "partial_fit"))
@FEW
@given(seed=SEEDS)
def test_any_split_into_partial_fits_gives_one_fit(backend, entry, seed):
    rng = np.random.default_rng(seed)
    X, y = table_for(entry, rng)
    X = X if entry.nominal else X + rng.choice([0, 1e6])
    use, fitted = entry.use or (lambda sampler, _: sampler.sample_), entry.make()
    for piece in pieces_of(rng, len(X), entry.min_rows):
        fitted.partial_fit(X[piece], y[piece])
    assert_close(use(fitted, X), use(entry.make().fit(X, y), X), seed)
