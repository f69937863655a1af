from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuprep import link_records
from cuprep.cleaning.linkage.grams import Grams
from cuprep.cleaning.linkage.shares import Compared, OneToOne
from cuprep_kernels.runtime.arrays import is_on_gpu
from cuprep_kernels.runtime.transfer import to_backend, to_host
from tests.engine.cleaning.test_near_duplicates import AGES, NAMES, TOWNS, read, scored, words
from tests.engine.containers import LIBRARIES, frame, library_of


def linked(left, right, **options):
    return set(scored(link_records(left, right, **options)))


@pytest.mark.parametrize(
    ("folder", "names", "separator", "least"),
    [("abt_buy", ["abt", "buy"], "|", 0.93), ("dblp_acm", ["dblp", "acm"], "%", 0.985)],
)
def test_public_sets(shared_data, folder, names, separator, least):
    files = (shared_data / f"duplicates/{folder}/{name}.csv" for name in (*names, "gt"))
    left, right, truth = (read("pandas", path, separator) for path in files)
    scores, truth = scored(link_records(left, right)), set(zip(truth.D1, truth.D2, strict=True))
    n_true = len(truth & set(scores))
    assert 2 * n_true / (len(scores) + len(truth)) >= least
    assert sum(scores.values()) == pytest.approx(n_true, rel=0.02)


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_are_aligned_and_row_numbers_left_out(library):
    left = frame(library, {"id": [1, 2, 3], "name": NAMES[1:4], "town": TOWNS[1:4]})
    columns = {"Town": ["Hull", "Ely", "Leeds"], "age": AGES[:3], "id": [1, 2, 3]}
    right = frame("pandas", columns | {"name": ["Khan, Ali", NAMES[8], NAMES[0]]})
    pairs = link_records(left, right)
    assert library_of(pairs) == library
    assert list(scored(pairs)) == [(0, 2), (2, 0)]


def test_mapping_pairs_the_columns():
    left, right = frame("pandas", {"a": NAMES[:1]}), frame("pandas", {"b": NAMES[1:]})
    assert linked(left, right, mapping={"b": "a"}) == {(0, 0)}
    with pytest.raises(ValueError, match="no column in common"):
        link_records(left, right, mapping={"b": None})


def test_a_row_has_one_partner_unless_many_are_allowed():
    left = frame("pandas", {"name": [NAMES[0], NAMES[2], NAMES[2], None]})
    right = frame("pandas", {"name": [NAMES[1], NAMES[0], NAMES[2], None]})
    assert linked(left, right) == {(0, 1)}  # as two equal rows share the other score
    assert linked(left, right, threshold=0.4) == {(0, 1), (1, 2)}
    assert linked(left, right, one_to_one=False) == {(0, 0), (0, 1), (1, 2), (2, 2)}


def test_blank_rows_are_not_linked_by_elimination(rng):
    table = frame("pandas", {"name": [*words(rng, 400), None]})
    assert linked(table, table) == {(k, k) for k in range(400)}


def test_strangers_are_not_linked(rng):
    left, right = (frame("pandas", {"a": words(rng, 300), "b": rng.random(300)}) for _ in "lr")
    assert not linked(left, right)


def test_a_column_that_never_agrees_is_learnt_to_say_nothing(rng):
    names = words(rng, 300)
    left, right = (frame("pandas", {"name": names, "clerk": words(rng, 300)}) for _ in "lr")
    scores = scored(link_records(left, right))
    assert list(scores) == [(k, k) for k in range(300)]
    assert min(scores.values()) > 0.99


def test_rare_words_find_rows_that_no_order_brings_together(rng):
    rare, common = words(rng, 1000), np.array(words(rng, 30))
    left, right = (
        frame("pandas", {"title": [f"{rng.choice(common)} {x} {rng.choice(common)}" for x in rare]})
        for _ in "lr"
    )
    assert sum(a == b for a, b in linked(left, right)) >= 990


def test_measurements_give_pairs_on_their_device(backend, rng):
    X = rng.normal(size=(60, 4))
    pairs = link_records(*(to_backend(part, backend.name) for part in (X[:40], X[20:] + 1e-5)))
    assert is_on_gpu(pairs["score"]) == (backend.name == "cuda")
    assert to_host(pairs["left"]).tolist() == list(range(20, 40))
    assert to_host(pairs["right"]).tolist() == list(range(20))


@pytest.mark.parametrize("scale", [1, 40])
def test_competing_chances_are_those_of_all_matchings(scale):
    a, b = np.array([0, 0, 1, 1, 2]), np.array([3, 4, 4, 5, 5])  # a chain, so they are exact
    evidence, matching = scale * np.array([1.0, 3.0, 2.5, -1.0, 0.5]), OneToOne(3, 3)
    chosen = [list(at) for size in range(4) for at in combinations(range(5), size)]
    chosen = [at for at in chosen if len({*a[at], *b[at]}) == 2 * len(at)]
    odds = np.array([np.exp((evidence + matching.prior)[at].sum()) for at in chosen])
    expected = [odds[[k in at for at in chosen]].sum() / odds.sum() for k in range(5)]
    np.testing.assert_allclose(matching.chances(Compared(a, b, None, None), evidence), expected)


def test_cosines_are_those_of_weighted_groups_of_letters():
    texts = ["sony tv kdl40", "tv sony", "sony kdl 40 lcd", "王小明", ""]
    held = [{f" {x} "[k : k + 3] for x in text.split() for k in range(len(x))} for text in texts]
    X = np.array([[gram in grams for gram in sorted(set().union(*held))] for grams in held])
    X = X * np.log(6 / X.sum(axis=0)) ** 1.5
    X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-9)
    a, b = np.array(list(permutations(range(5), 2))).T
    np.testing.assert_allclose(Grams(texts, 10**4).cosines(a, b), (X @ X.T)[a, b], 1e-5)


@pytest.mark.parametrize("options", [{"one_to_one": "no"}, {"threshold": 1}, {"mapping": {7: 0}}])
def test_bad_arguments_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        link_records(np.eye(3), np.eye(3), **options)


def test_row_numbers_alone_are_refused():
    with pytest.raises(ValueError, match="only column 'id', which numbers their rows"):
        link_records(*[frame("pandas", {"id": [1, 2, 3]})] * 2)


CELLS = st.sampled_from([*NAMES[:3], "the old red lion", "red lion inn", ""]) | st.text(max_size=4)
ROWS = st.lists(
    st.tuples(CELLS, st.sampled_from([0.5, 0.5001, 9.0])), min_size=1, max_size=8, unique=True
)


@settings(max_examples=40)
@given(ROWS, ROWS)
def test_links_are_in_order_one_to_one_and_ignore_row_order(left, right):
    left, right = (
        frame("pandas", dict(zip("ab", map(list, zip(*x, strict=True)), strict=True)))
        for x in (left, right)
    )
    scores = scored(link_records(left, right, threshold=0.05))
    assert list(scores) == sorted(scores)
    assert len({a for a, _ in scores}) == len({b for _, b in scores}) == len(scores)
    assert all(0.05 <= score < 1 for score in scores.values())
    turned = link_records(left[::-1], right[::-1], threshold=0.05)
    assert sorted(turned["score"]) == sorted(scores.values())


def test_a_shared_key_is_named_and_equal_rows_are_not_guessed():
    columns = {"customer_id": [907, 113, 552, 348, 761, 204], "city": ["Paris"] * 3 + ["Rome"] * 3}
    table = frame("pandas", columns)
    with pytest.warns(UserWarning, match="'customer_id' is left out as a row identifier"):
        assert not linked(table, table[::-1])
