import datetime
from decimal import Decimal
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuprep import config_context, duplicate_groups, near_duplicates
from cuprep.cleaning.linkage import search
from cuprep.cleaning.linkage.screen import Screen
from cuprep_kernels.runtime.arrays import is_on_gpu
from cuprep_kernels.runtime.transfer import to_backend, to_host
from tests.engine.containers import LIBRARIES, frame, library_of

NAMES = [
    "Jonathan Smith", "Jonathon Smith", "Mary Jones", "Ali Khan", "Wei Zhang", "Olga Petrova",
    "Tom Baker", "Ines Garcia", "Raj Patel", "Eva Novak",
]  # fmt: skip
TOWNS = ["Leeds", "Leeds", "York", "Hull", "York", "Bath", "Leeds", "Hull", "Ely", "Bath"]
AGES = [34, 34, 51, 28, 45, 62, 19, 40, 73, 57]


def scored(pairs, rows=None):
    """Scores by pair. `rows` gives each position's original one."""
    left, right, score = (np.asarray(pairs[name]) for name in ("left", "right", "score"))
    if rows is not None:
        left, right = np.sort([rows[left], rows[right]], axis=0)
    return dict(zip(zip(left.tolist(), right.tolist(), strict=True), score.tolist(), strict=True))


def found(X, **options):
    return set(scored(near_duplicates(X, **options)))


def f1(pairs, things):
    sizes = np.unique(things, return_counts=True)[1]
    hits = sum(things[a] == things[b] for a, b in pairs)
    return 2 * hits / (len(pairs) + (sizes * (sizes - 1) // 2).sum())


def read(reader, path, separator=","):
    if reader == "polars":
        return pytest.importorskip("polars").read_csv(path, separator=separator)
    pandas = pytest.importorskip("pandas")
    return pandas.read_csv(path, sep=separator, skipinitialspace=reader == "pandas, trimmed")


def in_any_order(table, identifier=None):
    """The pairs, which neither shuffling nor dropping the identifier may change."""
    expected = scored(near_duplicates(table))
    table = table[[name for name in table.columns if name != identifier]]
    for seed in range(3):
        rows = np.random.default_rng(seed).permutation(len(table))
        shuffled = table[rows] if library_of(table) == "polars" else table.iloc[rows]
        assert scored(near_duplicates(shuffled), rows) == expected
    return expected


readers = pytest.mark.parametrize("reader", ["pandas", "pandas, trimmed", "polars"])


@readers
@pytest.mark.parametrize("name", ["febrl_dataset1.csv", "febrl_dataset3.csv.gz"])
@pytest.mark.rotates("reader")
def test_febrl(shared_data, reader, name):
    table = read(reader, shared_data / "duplicates" / name)
    people = [label.split("-")[1] for label in table["rec_id"]]
    assert f1(in_any_order(table, "rec_id"), people) >= 0.99


@readers
@pytest.mark.rotates("reader")
def test_restaurants(shared_data, reader):
    table = read(reader, shared_data / "duplicates/restaurants.csv", "|")
    truth = np.loadtxt(shared_data / "duplicates/restaurants_truth.csv", int, delimiter="|")
    assert f1(in_any_order(table, "id"), duplicate_groups(truth, len(table))) >= 0.9


@readers
@pytest.mark.parametrize(
    ("name", "separator", "most"),
    [("bank.csv", ";", 10), ("titanic.csv", ",", 6), ("penguins.csv", ",", 10)],
)
@pytest.mark.rotates("reader")
def test_distinct_things_are_seldom_paired(shared_data, reader, name, separator, most):
    assert len(in_any_order(read(reader, shared_data / name, separator), "PassengerId")) <= most


def test_a_passenger_typed_twice_is_found_among_relatives(shared_data):
    table = read("pandas", shared_data / "titanic.csv").drop(columns="PassengerId")
    again = table.iloc[::30].assign(Name=lambda t: t.Name.str[:2] + t.Name.str[3:])
    pairs = found(pytest.importorskip("pandas").concat([table, again]))
    assert pairs >= {(30 * k, len(table) + k) for k in range(len(again))}


def test_columns_that_always_differ_hide_no_duplicates(shared_data, rng):
    table = read("pandas", shared_data / "duplicates/febrl_dataset1.csv")
    table["entered"] = np.datetime64("2020-01-01T00:00:00") + rng.integers(10**8, size=len(table))
    table["note"] = ["".join(rng.choice(list("abcdefgh "), 20)) for _ in range(len(table))]
    assert f1(found(table), [label.split("-")[1] for label in table["rec_id"]]) >= 0.98


def test_adult(shared_data):
    table = pytest.importorskip("pandas").read_csv(shared_data / "adult.data.gz", header=None)
    pairs = near_duplicates(table)
    assert len(pairs) < 0.025 * len(table)
    assert duplicate_groups(pairs[pairs.score == 1], len(table)).max() + 1 == len(table) - 24


def test_the_bound_rules_out_no_match(shared_data, monkeypatch):
    table = read("pandas", shared_data / "titanic.csv")
    expected = scored(near_duplicates(table, threshold=0.001))
    monkeypatch.setattr(search, "_ROUNDING", np.inf)
    assert scored(near_duplicates(table, threshold=0.001)) == expected


def test_threads_and_batches_change_nothing(shared_data, monkeypatch):
    table = read("pandas", shared_data / "duplicates/febrl_dataset1.csv")
    expected = scored(near_duplicates(table))
    monkeypatch.setattr(search, "_PAIRS_ON_CPU", 2**8)
    with config_context(n_threads=3):
        assert scored(near_duplicates(table)) == expected


@pytest.mark.parametrize("n_rows", range(2, 11))
@pytest.mark.parametrize("names", ["name", "name town", "name town age", "id name town age"])
def test_a_typo_in_a_tiny_table(n_rows, names):
    columns = {"id": list(range(10)), "name": NAMES, "town": TOWNS, "age": AGES}
    table = frame("pandas", {name: columns[name][:n_rows] for name in names.split()})
    assert found(table) == {(0, 1)}
    assert not found(table[1:])


@pytest.mark.parametrize("library", LIBRARIES)
def test_mixed_frames(backend, library):
    days = [datetime.date(2020 - age, 3, 14) for age in AGES]
    columns = {
        "name": NAMES,
        "town": [None, *TOWNS[1:]],
        "born": days,
        "seen": [datetime.datetime(2020, 1, 1, age % 24, tzinfo=datetime.UTC) for age in AGES],
        "paid": [Decimal(age) / 4 for age in AGES],
        "member": [age > 40 for age in AGES],
        "empty": [None] * 10,
    }
    pairs = near_duplicates(frame(library, columns))
    assert library_of(pairs) == library
    assert set(scored(pairs)) == {(0, 1)}
    assert duplicate_groups(pairs, 10).tolist() == [0, *range(9)]
    none = near_duplicates(frame(library, columns), threshold=1)
    assert duplicate_groups(none, 3).tolist() == [0, 1, 2]


def test_a_typo_in_the_first_letter_of_a_lone_column(rng):
    names = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxy"), 12)) for _ in range(500)]
    assert found([[name] for name in [*names, "z" + names[7][1:]]]) == {(7, 500)}


def words(rng, n):
    return ["".join(letters) for letters in rng.choice(list("abcdefghijklmnopqrstuvwxy"), (n, 6))]


@pytest.mark.parametrize("template", ["{} Trading Company Ltd", "sales.{}@example.com"])
def test_a_typo_is_found_among_texts_with_much_in_common(rng, template):
    names = words(rng, 1000)
    texts = [template.format(name) for name in [*names, names[7][:-1] + "z"]]
    assert (7, 1000) in (pairs := found([[text] for text in texts]))
    assert len(pairs) < 4


def test_neighbours_in_a_street_are_not_paired(rng):
    streets = enumerate(words(rng, 60))
    X = [[f"{n} {name} Street", 10_000 + 731 * k] for k, name in streets for n in (7, 17, 234)]
    assert found([*X, [X[1][0].replace("Street", "Stret"), X[1][1]]]) == {(1, 180)}


def test_the_next_number_is_no_slip():
    assert not found([["Invoice 48211"], ["Invoice 48212"]])
    assert found([["Invoice 48211"], ["Invoice 42811"]]) == {(0, 1)}


def test_numbered_texts_are_not_paired(rng):
    X = [[f"Customer {k}", int(age)] for k, age in enumerate(rng.integers(18, 80, 2000))]
    assert not found(X)


@pytest.mark.parametrize(
    "texts",
    [
        ["王小明", "王晓明", "李建国", "张秀英"],
        ["김민준", "김민혁", "이서연", "박지호"],
        ["John Smith", "Smith, John", "Al Bo", "Eva Novak"],
    ],
)
def test_short_names_and_turned_ones(texts):
    assert found(list(zip(texts, [34, 34, 51, 28], strict=True))) == {(0, 1)}


def test_dates_held_as_text_are_dates():
    texts = ["2021-03-04", "2021-03-04T00:00", "2021-03-05", "2021-03-14", "NA"]
    assert found([[text] for text in texts]) == {(0, 1)}
    assert found([["2021-02-31"], ["2021-02-31 "], ["1999-10-10"]]) == {(0, 1)}


def test_a_code_that_alone_tells_the_rows_apart_is_compared(rng):
    X = [[f"{word}{k}", "SML"[k % 3]] for k, word in enumerate(words(rng, 200))]
    assert not found(X)


def test_spelling_is_ignored_and_signs_are_not():
    texts = ["José  O'Neil", " jose o neil.", "A-", "A", "-5", "5", "1.5", "1 5", "<50K", ">50K"]
    assert found([[text] for text in texts], threshold=1) == {(0, 1)}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_measurements_stay_on_their_device(backend, rng, dtype):
    X = rng.normal(100, size=(300, 8))
    X = np.vstack([X, X[:5] + rng.normal(0, 1e-3, (5, 8)), X[5:6]]).astype(dtype)
    X[300, 2] = np.nan
    pairs = near_duplicates(to_backend(X, backend.name))
    groups = duplicate_groups(pairs, len(X))
    assert is_on_gpu(pairs["score"]) == is_on_gpu(groups) == (backend.name == "cuda")
    assert to_host(groups).tolist() == [*range(300), *range(6)]
    with config_context(backend="cpu"):
        np.testing.assert_allclose(to_host(pairs["score"]), near_duplicates(X)["score"], 1e-5)
    none = near_duplicates(to_backend(X[:50], backend.name), subset=[0, 1, 2], keys=[[3, 4]])
    assert is_on_gpu(duplicate_groups(none, 50)) == (backend.name == "cuda")


def test_columns_that_follow_each_other_count_once(rng):
    assert not found(rng.normal(size=(2000, 1)) + rng.normal(0, 0.02, (2000, 12)))


def test_a_slip_of_a_digit_counts(backend, rng):
    X = rng.integers(10**6, 10**7, (200, 3))
    X[:4, 0] = 1234567
    X[:4, 1:] = [[2468013, 1357924], [4268013, 1357924], [2468013, 9357924], [7531902, 8642097]]
    assert found(X) == {(0, 1), (0, 2), (1, 2)}


def test_large_integers_stay_apart(backend):
    X = np.array([[2**62], [2**62 + 1], [2**62], [-(2**63)]])
    assert found(X, threshold=1) == {(0, 2)}
    assert (0, 3) not in found(X)


def test_dates_are_close_across_a_new_year(rng):
    days = np.datetime64("1990-01-01") + rng.integers(9000, size=200)
    days[:4] = ["1999-12-31", "2000-01-01", "1992-05-17", "2011-10-03"]
    table = frame("pandas", {"name": ["a", "a", "b", "b", *map(str, range(196))], "day": days})
    scores = scored(near_duplicates(table, threshold=1e-6))
    assert scores[0, 1] > 10 * scores[2, 3]


def test_many_copies_give_few_pairs_and_one_group(backend):
    X = np.tile([[1.5, np.nan], [np.nan, np.nan]], (3000, 1))
    pairs = near_duplicates(X)
    assert len(pairs["score"]) <= 10 * len(X)
    assert (pairs["score"] == 1).all()
    assert duplicate_groups(pairs, len(X)).tolist() == [0, 1] * 3000


def test_copies_share_their_near_pairs():
    assert found([[NAMES[k]] for k in (0, 1, 0, 1)]) == set(combinations(range(4), 2))


@pytest.mark.parametrize("names", [[None, None, "Ann Lee", "Ann Lee"], [None] * 4])
def test_rows_that_hold_only_an_identifier_are_not_paired(names):
    pairs = near_duplicates(frame("pandas", {"id": [1, 2, 3, 4], "name": names}))
    assert pairs[["left", "right"]].to_numpy().tolist() == [[2, 3]] * (names[2] is not None)


def test_unix_times_are_no_serial_numbers(rng):
    readings = rng.normal(size=(100, 3)).repeat(2, axis=0)
    log = np.column_stack([1_700_000_000 + np.arange(200), readings])
    assert not len(near_duplicates(log, threshold=1)["left"])


def test_one_row_has_no_pairs():
    assert not found([["a", 1]])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", range(500, 530)),
        ("record_no", [f"A-{7 * k}" for k in range(30)]),
        ("userId", 7.0 ** np.arange(30)),
    ],
)
def test_identifiers_are_left_out_unless_asked_for(name, values):
    table = frame("pandas", {name: values, "x": np.arange(30) % 29 + 0.5})
    assert found(table, threshold=1) == {(0, 29)}
    assert not found(table, subset=[name, "x"], threshold=1)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", [f"A-{k}" for k in range(30)]),
        ("n", range(80, 140, 2)),
        ("n", range(1987, 2017)),
        ("day", range(30)),
        ("price_index", np.arange(30) ** 2),
        ("index", np.arange(30) / 7),
    ],
)
def test_other_columns_that_never_repeat_are_compared(name, values):
    assert not found(frame("pandas", {name: values, "x": np.arange(30) % 29 + 0.5}), threshold=1)


PLATES = {
    "in turn": lambda rng, n: [f"K{101 + k}X" for k in range(n)],
    "a slip apart": lambda rng, n: [f"SKU-{10_000 + 3 * k}" for k in range(n)],
    "lettered": lambda rng, n: [f"AB12 C{chr(65 + k // 26)}{chr(65 + k % 26)}" for k in range(n)],
    "numbers": lambda rng, n: (5000 + 2 * np.arange(n)).tolist(),
    "names": words,
}


def cars(rng, plates):
    """Two of each model, year and size."""
    n = len(plates) // 2
    kinds = {"model": words(rng, n), "year": 1990 + rng.permutation(n), "size": rng.random(n)}
    return {"plate": plates} | {name: np.repeat(x, 2).tolist() for name, x in kinds.items()}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("n_rows", [24, 200])
@pytest.mark.parametrize("plates", PLATES)
def test_cars_with_their_own_plates_are_not_paired(backend, rng, library, n_rows, plates):
    assert not found(frame(library, cars(rng, PLATES[plates](rng, n_rows))))


def test_a_car_typed_twice_is_found_among_its_like(rng):
    columns = {x: [*y, y[4]] for x, y in cars(rng, PLATES["in turn"](rng, 60)).items()}
    columns["model"][-1] += "s"
    assert found(frame("pandas", columns)) == {(4, 60)}


def test_a_typo_in_a_code_is_found(rng):
    X = [[f"{code}7", town] for code, town in zip(words(rng, 300), words(rng, 300), strict=True)]
    assert found([*X, ["z" + X[9][0][1:], X[9][1]]]) == {(9, 300)}


def test_many_columns_outvote_a_code_that_only_labels_the_records(shared_data):
    table = read("pandas", shared_data / "duplicates/febrl_dataset1.csv")
    people = [label.split("-")[1] for label in table["rec_id"]]
    assert f1(found(table.rename(columns={"rec_id": "ref"})), people) >= 0.99


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("n_rows", [6, 24, 100])
@pytest.mark.parametrize("decimals", [0, 2])
def test_shops_with_like_sales_are_not_paired(backend, rng, library, n_rows, decimals):
    sales = np.exp(rng.normal(9, 1.5, (n_rows, 1)) + rng.normal(0, 0.3, (n_rows, 4)))
    sales[1] = sales[0] * [1.01, 0.98, 1.03, 1.02]
    figures = {f"q{j}": x.tolist() for j, x in enumerate(sales.round(decimals).T)}
    assert not found(frame(library, {"shop": words(rng, n_rows)} | figures))


def test_like_figures_count_once_and_rounded_ones_each(backend, rng):
    X = rng.uniform(10, 900, (40, 6))
    X[1], X[3] = X[0] * 1.012, X[2].round(1)
    assert found(X) == {(2, 3)}


def test_a_few_rows_that_count_up_are_left_out():
    assert found([[1, "a"], [2, "b"], [3, "a"]], threshold=1) == {(0, 2)}
    assert not found([[31, "a"], [32, "b"], [33, "a"]], threshold=1)


def test_numbers_held_as_text_are_numbers():
    texts = ["1.50", " 1.5", "NA", "", "15", "-1.5"]
    assert found([[text] for text in texts], threshold=1) == {(0, 1), (2, 3)}


def test_keys_and_window_choose_the_candidates():
    table = frame("pandas", {"name": NAMES, "town": TOWNS, "place": [0, 9, *range(1, 9)]})
    options = {"subset": ["name", "town"], "window": 8}
    assert not found(table, keys="place", **options)
    assert found(table, keys=["place", ["town", "name"]], **options) == {(0, 1)}
    assert found(table, keys="place", **options | {"window": 10**12}) == {(0, 1)}


@pytest.mark.parametrize(
    "options",
    [
        {"window": 0},
        {"threshold": 0},
        {"threshold": 85},
        {"keys": []},
        {"keys": 5},
        {"subset": "a"},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        near_duplicates(np.eye(3), **options)


def test_infinity_is_named():
    with pytest.raises(ValueError, match="column 1 has infinite"):
        near_duplicates([[1, np.inf], [2, 3]])


CELLS = st.tuples(
    st.sampled_from([*NAMES[:4], "", None]) | st.text(max_size=4),
    st.sampled_from([0.5, 0.5001, -1e308, 1e308, np.nan]),
)


@given(st.lists(CELLS, min_size=1, max_size=11), st.randoms())
def test_pairs_are_in_order_hold_all_copies_and_ignore_row_order(rows, random):
    X = np.array(rows, object)
    scores = scored(near_duplicates(X))
    assert list(scores) == sorted(scores)
    assert all(a < b and 0.5 <= score <= 1 for (a, b), score in scores.items())
    assert all(scores[a, b] == 1 for a, b in combinations(range(len(X)), 2) if rows[a] == rows[b])
    order = np.array(random.sample(range(len(X)), len(X)))
    assert scored(near_duplicates(X[order]), order) == scores


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11))))
def test_groups_are_the_chains_in_order_of_appearance(pairs):
    labels = np.arange(12)
    for pair in pairs:
        low, high = sorted(labels[list(pair)])
        labels[labels == high] = low
    assert (
        duplicate_groups(pairs, 12).tolist() == np.unique(labels, return_inverse=True)[1].tolist()
    )


@pytest.mark.parametrize(
    ("pairs", "n_rows", "message"),
    [
        ([(0, 3)], 3, "right holds row 3"),
        ([(-1, 1)], 3, "left holds row -1"),
        ([(0, 1.5)], 3, "whole numbers"),
        ([(0, None)], 3, "none missing"),
        ([("a", "b")], 3, "row positions"),
        ([(0, 1, 2)], 3, "two columns"),
        ({"left": [0]}, 3, "left and right"),
        ({"left": [0], "right": [1, 2]}, 3, "1 rows in left"),
        ([(0, 1)], 2.5, "n_rows"),
    ],
)
def test_bad_pairs_are_refused(pairs, n_rows, message):
    with pytest.raises(ValueError, match=message):
        duplicate_groups(pairs, n_rows)


@pytest.mark.parametrize("width", [3, 12, 300])
@pytest.mark.rotates("backend")
def test_the_screen_rules_out_no_pair_that_would_match(backend, monkeypatch, width):
    rng = np.random.default_rng(width)
    X = rng.standard_normal((60, width))
    X[:, ::3], X[:, 1::3] = np.rint(3 * X[:, ::3]), np.exp(4 * X[:, 1::3])
    X[1::4] = X[::4] * (1 + 0.01 * rng.standard_normal((15, width)) * (rng.random(width) < 0.6))
    X[rng.random(X.shape) < 0.2] = np.nan
    options = {"threshold": 1e-4, "window": 4}
    screened = scored(near_duplicates(X, **options))
    monkeypatch.setattr(Screen, "at_best", lambda *_: np.inf)
    assert len(screened) >= 10
    assert screened == scored(near_duplicates(X, **options))


def test_a_slip_in_the_most_distinctive_column_does_not_part_rows_that_tie():
    X = np.random.default_rng(0).integers(4, size=(3000, 24)).astype(float)
    X[:, 0] = np.arange(3000) // 2 % 5
    X[1::50] = X[::50]
    X[1::50, 0] += 0.5
    assert found(X) >= {(row, row + 1) for row in range(0, 3000, 50)}


@pytest.mark.parametrize("name", ["serial_number", "Serial No", "product_key"])
def test_a_serial_number_names_a_thing(rng, name):
    X = frame("pandas", cars(rng, PLATES["in turn"](rng, 24)))
    assert not found(X.rename(columns={"plate": name}))
