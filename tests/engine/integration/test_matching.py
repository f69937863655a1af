import datetime
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuprep import match_schemas
from tests.engine.containers import LIBRARIES, cells, frame, library_of, names_of

pd = pytest.importorskip("pandas")

SETS = {
    "titanic.csv": {},
    "bank.csv": {"sep": ";"},
    "adult.data.gz": {"header": None, "nrows": 10_000},
}


def pairs(left, right):
    left, right = (pd.DataFrame(t) if isinstance(t, dict) else t for t in (left, right))
    found = match_schemas(left, right)
    sides = (
        found[s].tolist() if isinstance(found, dict) else cells(found[s]) for s in ("left", "right")
    )
    return dict(zip(*sides, strict=True))


def shuffled(table, seed=0):
    return table.sample(frac=1, axis=1, random_state=seed)


def unnamed(table):
    return table.set_axis([f"col_{j}" for j in range(table.shape[1])], axis=1)


def prices(rng, n=500):
    return rng.lognormal(3, 1, n).round(2)


def test_films(shared_data):
    left, right = (pd.read_csv(shared_data / f"schema/films/Table{k}.csv") for k in (1, 2))
    found = pairs(shuffled(left), shuffled(right)).items()
    assert len(found) >= 2
    assert found <= {("title", "title"), ("year", "year"), ("metaScore", "rating")}


def test_musicians(shared_data):
    files = (shared_data / f"schema/musicians/{name}.csv.gz" for name in ("source", "target"))
    left, right = map(pd.read_csv, files)
    found = pairs(shuffled(left), shuffled(right)).items()
    assert len(found) >= 19
    assert found <= set(zip(left, right, strict=True))


def test_names_that_differ_in_a_word_of_form_match_on_shared_values():
    codes = [f"{k * 7919:x}z" for k in range(300)]
    assert pairs({"shop_code": codes[:200]}, {"shop_id": codes[100:]}) == {"shop_code": "shop_id"}
    assert pairs({"shop_code": np.arange(99)}, {"shop_id": np.arange(200)}) == {}


@pytest.mark.parametrize("library", LIBRARIES)
def test_penguins(shared_data, library):
    pytest.importorskip(library)
    tables = (shuffled(pd.read_csv(shared_data / f"penguins{s}.csv")) for s in ("_raw", ""))
    raw, clean = (
        frame(library, t.astype(object).where(t.notna(), None).to_dict("list")) for t in tables
    )
    assert pairs(raw, clean) == {
        "Species": "species",
        "Island": "island",
        "Culmen Length (mm)": "bill_length_mm",
        "Culmen Depth (mm)": "bill_depth_mm",
        "Flipper Length (mm)": "flipper_length_mm",
        "Body Mass (g)": "body_mass_g",
        "Sex": "sex",
    }


def test_titanic_and_iris_share_nothing(shared_data):
    titanic = shuffled(pd.read_csv(shared_data / "titanic.csv"))
    iris = pd.read_csv(shared_data / "iris_uci.csv", header=None)
    names = ["sepal_length", "sepal_width", "petal_length", "petal_width", "species"]
    assert pairs(titanic, iris) == pairs(titanic, iris.set_axis(names, axis=1)) == {}


@pytest.mark.parametrize("name", SETS)
def test_halves_of_one_source_match_by_values_in_any_column_order(shared_data, name):
    table = pd.read_csv(shared_data / name, **SETS[name])
    left, right = table[::2], unnamed(table[1::2])
    found = pairs(left, right)
    assert found.items() <= set(zip(left, right, strict=True))
    assert len(found) >= 2 / 3 * table.shape[1]
    assert pairs(shuffled(left, 1), shuffled(right, 2)) == found
    assert pairs(right, left) == {b: a for a, b in found.items()}


@pytest.mark.parametrize(
    "names",
    [
        ("customer_id", "cust_number"),
        ("customerID", "CUSTOMER-ID"),
        ("customerid", "Customer Id"),
        ("order_qty", "OrderQuantity"),
        ("date_of_birth", "birthDate"),
        ("DOB", "date_of_birth"),
        ("active", "is_active"),
        ("num_orders", "n_orders"),
        ("num_client", "client_id"),
        ("dept_name", "department_name"),
        ("NChildren", "numberOfChildren"),
        ("1stFlrSF", "First_Flr_SF"),
        ("YrSold", "Year_Sold"),
        ("fatherLabel", "fatherName"),
        ("Größe", "GRÖSSE"),
        ("année", "annee"),
        ("НомерКлиента", "номер_клиента"),
        ("客户编号", "客户 编号"),
        ("ग्राहक नाम", "ग्राहक_नाम"),
        ("x1", "X_1"),
        ("2020", "2020"),
        ("€", "€"),
    ],
)
def test_a_name_carries_values_that_drifted(names):
    a, b = names
    assert pairs({a: np.arange(100)}, {b: np.arange(100, 200)}) == {a: b}


@pytest.mark.parametrize(
    "names",
    [
        ("first_name", "last_name"),
        ("min_temp", "max_temp"),
        ("start_date", "end_date"),
        ("x1", "x2"),
        ("1st_floor", "second_floor"),
        ("label", "name"),
        ("billing_city", "shipping_city"),
        ("customer_id", "order_id"),
        ("created_at", "updated_at"),
        ("最高温度", "最低温度"),
        ("q1_1", "q11"),
        ("latitude", "longitude"),
        ("width", "height"),
        ("paid", "unpaid"),
        ("paid", "not_paid"),
        ("height", "score"),
        ("num_orders", "order_id"),
    ],
)
@pytest.mark.parametrize("n", [500, 4000])
def test_names_of_other_meaning_do_not_match(rng, names, n):
    a, b = names
    assert pairs({a: prices(rng, n)}, {b: prices(rng, n)}) == {}


@pytest.mark.parametrize("names", [("part_id", "partner_id"), ("car_name", "carrier_name")])
def test_a_whole_word_abbreviates_another_only_if_the_values_agree(rng, names):
    (a, b), ids = names, rng.integers(10**6, size=200)
    assert pairs({a: ids}, {b: ids + 10**7}) == {}
    assert pairs({a: ids}, {b: ids[::-1]}) == {a: b}


def test_a_date_is_not_any_date_of_its_period(rng):
    ordered = np.datetime64("2020-01-01", "s") + rng.integers(365, size=500) * 86_400
    shipped = ordered + rng.integers(1, 8, size=500) * 86_400
    assert pairs({"date": ordered}, {"ship_date": shipped}) == {}
    both = {"ship_date": shipped, "order_date": ordered}
    assert pairs({"date": ordered}, both) == {"date": "order_date"}


def test_the_same_values_outweigh_an_unrelated_name_but_no_negation(rng):
    price = prices(rng)
    assert pairs({"paid": price}, {"Betrag": price[:200]}) == {"paid": "Betrag"}
    assert pairs({"paid": price}, {"unpaid": price}) == {}


@pytest.mark.parametrize(
    "names",
    [
        ("count", "country"),
        ("age", "agent"),
        ("col_0", "col_0"),
        ("user_count", "user_country"),
        ("a+", "a-"),
    ],
)
def test_a_doubtful_name_needs_the_values(rng, names):
    a, b = names
    assert pairs({a: prices(rng)}, {b: -prices(rng)}) == {}


def test_part_of_a_name_needs_more_than_commonplace_values(rng):
    left = {"id": np.arange(500), "paid": rng.integers(0, 2, 500), "price": prices(rng)}
    right = {"order_id": np.arange(500), "paid_late": rng.integers(0, 2, 500)}
    assert pairs(left, right | {"unit_price": prices(rng)}) == {"price": "unit_price"}


def test_names_tell_like_columns_apart(rng):
    names = ["min_temp", "max_temp", "x1", "x2"]
    left, right = ({name: prices(rng) for name in names} for _ in range(2))
    assert pairs(left, shuffled(pd.DataFrame(right))) == {name: name for name in names}


@pytest.mark.parametrize("width", [1, 2, 8])
@pytest.mark.parametrize("law", ["flag", "normal", "uniform", "counter", "hash"])
def test_commonplace_columns_prove_nothing(rng, law, width):
    draw = {
        "flag": lambda: rng.integers(0, 2, 300),
        "normal": lambda: rng.normal(size=300),
        "uniform": lambda: rng.random(300),
        "counter": lambda: np.arange(300),
        "hash": lambda: [rng.bytes(16).hex() for _ in range(300)],
    }[law]
    left, right = ({j: draw() for j in range(width)} for _ in range(2))
    assert pairs(left, right) == {}


@pytest.mark.parametrize("n", [4000, 50_000])
@pytest.mark.parametrize("law", ["counter", "sorted", "mostly zero", "calendar"])
def test_close_distributions_are_not_taken_for_the_same_rows(rng, law, n):
    draw = {
        "counter": lambda: np.arange(n),
        "sorted": lambda: np.sort(rng.random(n)) + 5,
        "mostly zero": lambda: prices(rng, n) * (rng.random(n) < 0.015),
        "calendar": lambda: np.arange(n).astype("M8[h]").astype("M8[s]"),
    }[law]
    assert pairs({"paid_value": draw()}, {"owed_value": draw()}) == {}


def test_equal_rivals_stay_unmatched(rng):
    price = prices(rng)
    assert pairs({"price": price}, {"col_3": prices(rng)}) == {"price": "col_3"}
    assert pairs({"price": price}, {"col_3": prices(rng), "col_4": prices(rng)}) == {}
    assert pairs({"price": price}, {"col_3": price, "col_4": price}) == {}


def test_three_rows():
    left = {"price": [9.99, 14.5, 3.25], "city": ["Oslo", "Lima", "Pune"], "n": [1, 2, 3]}
    right = {0: ["LIMA", "pune ", "Oslo"], 1: [1, 2, 3], 2: [3.25, 9.99, 14.5], 3: [4.0, 9, 13]}
    assert pairs(left, right) == {"price": 2, "city": 0}


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_type_in_every_library(rng, library):
    days = [
        datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 900, 80)
    ]
    price = prices(rng, 80)
    left = {"day": days, "price": price.astype(np.float32), "note": [None] * 80, "tags": [[1]] * 80}
    right = {"col_0": list(map(str, price)), "col_1": list(map(str, days)), "col_2": [None] * 80}
    right |= {"Note": ["late"] * 80, "tags": [[2]] * 80}
    expected = {"day": "col_1", "price": "col_0", "note": "Note", "tags": "tags"}
    assert pairs(frame(library, left), frame(library, right)) == expected
    assert pairs(frame(library, left), right) == expected


@pytest.mark.parametrize("library", LIBRARIES)
def test_no_match_is_an_empty_table(library):
    found = match_schemas(frame(library, {"id": [1, 2]}), frame(library, {"id": ["ab", "cd"]}))
    assert (library_of(found), names_of(found)) == (library, ["left", "right", "score"])
    assert len(found) == 0


def test_large_integers_are_not_rounded_together(rng):
    ids = 2**62 + rng.integers(0, 400, 200)
    assert pairs({0: ids}, {0: ids - 450, 1: ids[::-1]}) == {0: 1}


def test_keys_of_long_sorted_tables_survive_sampling(rng):
    keys = np.array([f"C{k:07}" for k in range(60_000)])
    left = {"customer": keys, "account": np.arange(60_000) + 10**6}
    right = {
        0: rng.choice(left["account"], 20_000),
        1: keys[::-2][:20_000],
        2: rng.choice(keys, 20_000),
    }
    assert pairs(left, right) == {"customer": 2, "account": 0}


@pytest.mark.parametrize("library", ["pandas", "pyarrow"])
def test_chunks_do_not_change_the_sample(rng, library):
    pyarrow = pytest.importorskip("pyarrow")
    columns = {"col_0": prices(rng, 9000), "col_1": [f"k{k}" for k in rng.integers(0, 99, 9000)]}
    whole = pyarrow.table(columns)
    chunked = pyarrow.concat_tables([whole[:1], whole[1:5000], whole[:0], whole[5000:]])
    chunked = chunked.to_pandas() if library == "pandas" else chunked
    expected = match_schemas(frame("polars", columns), whole)["score"].to_list()
    assert len(expected) == 2
    assert cells(match_schemas(chunked, whole)["score"]) == expected


def test_wide_arrays_match_by_position(backend, rng):
    X, order = rng.normal(size=(200, 80)), rng.permutation(80)
    found = match_schemas(backend.put(X), backend.put(X[::-1, order].copy()))
    assert found["left"].tolist() == list(range(80))
    assert found["right"].tolist() == np.argsort(order).tolist()
    assert ((found["score"] >= 0.5) & (found["score"] <= 1)).all()


def test_labels_of_any_type_come_back(rng):
    left = pd.DataFrame({("a", "price"): prices(rng), ("b", "debt"): -prices(rng)})
    assert pairs(left, left.set_axis([7, 7], axis=1)) == {("a", "price"): 7, ("b", "debt"): 7}


def test_an_error_names_the_table():
    with pytest.raises(ValueError, match="right: the table is empty"):
        match_schemas([[1]], np.empty((0, 2)))


CELLS = [st.floats(), st.integers(-(2**63), 2**63 - 1), st.text(max_size=3), st.booleans()]
TABLES = st.dictionaries(
    st.text(max_size=4),
    st.one_of(*(st.lists(cell | st.none(), min_size=4, max_size=4) for cell in CELLS)),
    min_size=1,
    max_size=3,
)


@settings(max_examples=60, deadline=None)
@given(TABLES, TABLES)
def test_matches_are_one_to_one_whatever_the_column_order(left, right):
    right = left | right
    found = pairs(left, right)
    assert len(set(found.values())) == len(found)
    for order in permutations(left):
        assert pairs({name: left[name] for name in order}, right) == found
