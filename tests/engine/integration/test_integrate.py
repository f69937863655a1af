import datetime as dt
import pickle
import tracemalloc
from decimal import Decimal
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuprep import config_context, integrate
from cuprep.integration import sources
from tests.engine.containers import LIBRARIES, cells, frame, library_of, names_of
from tests.reference import merging

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

BIG = 2**53 + 1


@pytest.fixture(params=LIBRARIES)
def make(request):
    return lambda **columns: frame(request.param, columns)


def read(table):
    return {
        name: [None if pd.isna(cell) else cell for cell in cells(table[name])]
        for name in names_of(table)
    }


def test_stacking_aligns_labels_and_leaves_gaps(make):
    first = make(id=[BIG, 2], town=["Oslo", "Rome"])
    result = integrate([first, make(town=["Bern"], open=[True]), make(open=[False], id=[3])])
    assert type(result.table) is type(first)
    assert read(result.table) == {
        "id": [BIG, 2, None, 3],
        "town": ["Oslo", "Rome", "Bern", None],
        "open": [None, None, True, False],
    }
    assert read(result.conflicts) == {x: [] for x in ("row", "column", "source", "kept", "other")}


def test_identical_labels_align_whatever_their_values(make):
    result = integrate([make(a=[1, 2], b=[70, 80]), make(a=[70, 80], b=[1, 2])])
    assert read(result.table) == {"a": [1, 2, 70, 80], "b": [70, 80, 1, 2]}


def test_an_outer_merge_fills_gaps_and_reports_conflicts(make):
    crm = make(id=[3, 1, 2, 5], age=[30, None, 20, 50], town=["c", "a", "b", "e"])
    shop = make(id=[4, 1, 2, 3, 5], age=[40, 10, 21, 30, 50], town=["d", "a", "b", "C", None])
    with pytest.warns(UserWarning, match=r"2 cells of source 'shop' \(1 in 'age', 1 in 'town'\)"):
        result = integrate({"crm": crm, "shop": shop}, on="id")
    assert read(result.table) == {
        "id": [3, 1, 2, 5, 4],
        "age": [30, 10, 20, 50, 40],
        "town": ["c", "a", "b", "e", "d"],
    }
    found = read(result.conflicts)
    assert (found["row"], found["column"]) == ([2, 0], ["age", "town"])
    assert found["source"] == ["shop", "shop"]
    assert (float(found["kept"][0]), float(found["other"][0])) == (20, 21)
    assert (found["kept"][1], found["other"][1]) == ("c", "C")
    assert result.unmatched["shop"].tolist() == [0]
    assert read(pickle.loads(pickle.dumps(result)).table) == read(result.table)


def test_a_lookup_keeps_both_years(make):
    flights = make(tail=["N1", "N2", "N1", None, "N9"], year=[2013] * 5)
    planes = make(tail=["N2", None, "N1", "N7"], year=[1999, 1980, 2004, 2013])
    sources = {"flights": flights, "planes": planes}
    result = integrate(sources, on="tail", how="left")
    assert read(result.table) == read(flights) | {"year_planes": [2004, 1999, 2004, None, None]}
    assert result.mapping["planes"] == {"tail": "tail", "year": "year_planes"}
    assert not len(result.conflicts)
    assert result.unmatched["planes"].tolist() == [1, 3]
    again = integrate(sources, on="tail", how="left", mapping=result.mapping)
    assert (list(read(again.table).items()), again.mapping) == (
        list(read(result.table).items()),
        result.mapping,
    )
    with pytest.warns(UserWarning, match="overruled 3 cells of source 'planes'"):
        forced = integrate(sources, on="tail", how="left", mapping={"year": "year"})
    assert read(forced.table) == read(flights)
    assert read(forced.conflicts)["other"] == [2004, 1999, 2004]


def test_a_third_source_joins_the_column_it_agrees_with(make):
    sources = [
        make(id=[1, 2], year=[2013, 2013]),
        make(id=[1, 2, 3], year=[1999, 2000, 2001]),
        make(id=[3, 4], year=[2001, 2002]),
    ]
    assert read(integrate(sources, on="id").table) == {
        "id": [1, 2, 3, 4],
        "year": [2013, 2013, None, None],
        "year_1": [1999, 2000, 2001, 2002],
    }


def test_one_wrong_cell_is_a_conflict(make):
    later = make(id=[2, 3, 1], town=["Roma", "Bern", "Oslo"])
    with pytest.warns(UserWarning, match="overruled 1 cell of source 1") as caught:
        result = integrate([make(id=[1, 2], town=["Oslo", "Rome"]), later], on="id")
    assert [warning.filename for warning in caught] == [__file__]
    assert read(result.table) == {"id": [1, 2, 3], "town": ["Oslo", "Rome", "Bern"]}
    assert read(result.conflicts)["other"] == ["Roma"]
    orders = make(id=[2, 2, 3], town=["Rome", "Rome", "Bern"])
    with pytest.warns(UserWarning, match="overruled 2 cells"):
        lookup = integrate([orders, later], on="id", how="left")
    assert (read(lookup.table), read(lookup.conflicts)["row"]) == (read(orders), [0, 1])


@pytest.mark.parametrize("kind", [int, float, str])
@pytest.mark.parametrize("tails", [["N1"], ["N1", "N1"], ["N1", "N3"], ["N3", "N3", "N3", "N1"]])
def test_a_few_flights_keep_both_years(make, tails, kind):
    built = {"N2": kind(1999), "N1": kind(2004), "N3": kind(2013)}
    flights = make(tail=tails, year=[kind(2013)] * len(tails))
    planes = make(tail=list(built), year=list(built.values()))
    result = integrate({"flights": flights, "planes": planes}, on="tail", how="left")
    assert read(result.table) == read(flights) | {"year_planes": [built[x] for x in tails]}


@pytest.mark.parametrize("kind", [int, float, str, bool])
@pytest.mark.parametrize(
    "pair",
    [([0, 0, 0, 0, 2, 0], [0, 0, 0, 0, 0, 3]), ([0] * 500, [0] * 499 + [1]), ([0, 7], [0, 0])],
)
def test_agreeing_on_the_commonest_value_is_no_evidence(make, pair, kind):
    ids, (a, b) = list(range(len(pair[0]))), (list(map(kind, side)) for side in pair)
    result = integrate([make(id=ids, returns=a), make(id=ids, returns=b)], on="id")
    assert read(result.table) == {"id": ids, "returns": a, "returns_1": b}


def test_arrays_keep_both_sparse_counts(backend):
    a, b = (np.column_stack([np.arange(6.0), np.eye(6)[k] * 3]) for k in (4, 5))
    table = integrate([backend.put(a), backend.put(b)], on=0).table
    np.testing.assert_array_equal(backend.get(table), np.column_stack([a, b[:, 1]]))


@pytest.mark.parametrize("kind", [int, float, str])
def test_agreeing_on_rare_values_is_evidence(make, kind):
    ids, counts = list(range(503)), [*map(kind, [0] * 500 + [4, 5, 6])]
    with pytest.warns(UserWarning, match="overruled 1 cell"):
        result = integrate([make(id=ids, n=counts), make(id=ids, n=[kind(9), *counts[1:]])], "id")
    assert read(result.table) == {"id": ids, "n": counts}


def test_lists_are_compared_too(make):
    with pytest.warns(UserWarning, match="overruled 1 cell"):
        result = integrate([make(id=[1, 2, 3], x=[[1], [2], [k]]) for k in (3, 4)], on="id")
    assert names_of(result.table) == ["id", "x"]


@pytest.mark.parametrize("seed", range(20))
def test_unrelated_columns_of_one_name_are_both_kept(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.poisson(rng.choice([0.05, 0.3, 2]), (2, 300)).astype([int, float][seed % 2])
    table = integrate([np.column_stack([np.arange(300), x]) for x in (a, b)], on=0).table
    np.testing.assert_array_equal(table[:, 1:].T, [a, b])


def test_the_commonest_value_confirms_no_guess(make):
    ids = list(range(8))
    with pytest.warns(UserWarning, match="guess.*{'cust_number': 'customer_id'}"):
        integrate([make(k=ids, customer_id=[7] * 8), make(k=ids, cust_number=[7] * 8)], on="k")


@pytest.mark.parametrize("on", [None, "id"])
def test_a_match_that_no_rows_confirm_is_announced(make, on):
    first = make(id=[1, 2, 3], Amount=[1.5, 2.5, 3.5])
    later = make(id=[3, 4, 5], amt=[3.5, 2.0, 1.5])
    with pytest.warns(UserWarning, match="source 1 were aligned by a guess.*{'amt': 'Amount'}"):
        guessed = integrate([first, later], on=on)
    confirmed = integrate([first, later], on=on, mapping={"amt": "Amount"})
    assert read(confirmed.table) == read(guessed.table)
    respelled = make(id=[3, 4, 5], AMOUNT=[3.5, 2.0, 1.5])
    assert read(integrate([first, respelled], on=on).table) == read(guessed.table)


def test_names_and_values_find_columns_and_the_key(make):
    ids, prices = list(range(1000, 1060)), [round(3.7 * i, 1) for i in range(60)]
    first = make(customer_id=ids[:50], price=prices[:50])
    later = make(col_3=prices[10:], cust_number=ids[10:])
    with pytest.warns(UserWarning, match="guess.*{'cust_number': 'customer_id'}"):
        result = integrate([first, later], on="customer_id")
    assert result.mapping[1] == {"col_3": "price", "cust_number": "customer_id"}
    assert read(result.table) == {"customer_id": ids, "price": prices}
    with pytest.warns(UserWarning, match="guess"):
        apart = integrate([first, later], mapping={"col_3": None})
    assert names_of(apart.table) == ["customer_id", "price", "col_3"]


def test_a_mapping_wins_over_labels(make):
    sources = [make(a=[1], b=[2]), make(a=[3], b=[4])]
    assert read(integrate(sources, mapping={"a": "b", "b": "a"}).table) == {
        "a": [1, 4],
        "b": [2, 3],
    }
    apart = integrate(sources, mapping=[None, {"b": None}])
    assert read(apart.table) == {"a": [1, 3], "b": [2, None], "b_1": [None, 4]}
    assert read(integrate(sources, mapping=apart.mapping).table) == read(apart.table)
    assert read(integrate(sources, mapping={"a": "b"}).table)["b_1"] == [None, 4]


@pytest.mark.parametrize("key", [[1.0, np.nan, None], ["a", None, None], [1, None, None]])
def test_missing_keys_are_kept_and_match_nothing(make, key):
    result = integrate([make(k=key, x=[1, 2, 3]), make(k=key, town=list("abc"))], on="k")
    assert read(result.table)["x"] == [1, 2, 3, None, None]
    assert read(result.table)["town"] == ["a", None, None, "b", "c"]


def test_keys_of_several_columns_under_other_names(make):
    first = make(site=["a", "a", "b", None], day=[1, 2, 1, 1], x=[1, 2, 3, 4])
    later = make(d=[1, 2, 2, 1], s=["b", "b", "a", None], open=[True, False, False, True])
    result = integrate([first, later], on={0: ["site", "day"], 1: ["s", "d"]})
    assert read(result.table) == {
        "site": ["a", "a", "b", None, "b", None],
        "day": [1, 2, 1, 1, 2, 1],
        "x": [1, 2, 3, 4, None, None],
        "open": [None, False, True, None, False, True],
    }


@pytest.mark.parametrize(
    ("later", "arguments", "message"),
    [
        ({"id": [1]}, {"on": "key"}, "source 'a'.*'key'"),
        ({"town": ["x"]}, {"on": "id"}, "source 'b' has no column for the key 'id'"),
        ({"id": ["1"]}, {"on": "id"}, r"'a' \(numbers\) and column 'id' of source 'b' \(text\)"),
        ({"id": [2, 1, 2]}, {"on": "id"}, "key 'id' of source 'b' repeats.*2 is in rows 0 and 2"),
        ({"id": [2, 2]}, {"on": "id", "how": "left"}, "key 'id' of source 'b' repeats"),
        ({"id": [1]}, {"on": {"a": "id", "c": "id"}}, "on names source 'c'"),
        ({"id": [1]}, {"on": {"b": "id"}}, "key of source 'a'"),
        ({"id": [1], "x": [1]}, {"on": {"a": "id", "b": ["id", "x"]}}, "2 columns of source 'b'"),
        ({"id": [1]}, {"how": "left"}, "on="),
        ({"id": [1]}, {"how": "inner"}, "how must be"),
        ({"id": [1]}, {"mapping": {"x": "id"}}, "mapping names 'x'"),
        ({"id": [1]}, {"mapping": {"b": {"x": "id"}}}, "'x', and source 'b'"),
        ({"x": [1], "y": [1]}, {"mapping": {"x": "id", "y": "id"}}, "two columns of source 'b'"),
        ({"id": []}, {}, "source 'b'.*empty"),
        ({"id": [dt.date(2020, 1, 1)]}, {"on": "id"}, "source 'b'.*cannot be one key"),
    ],
)
def test_bad_input_is_named(make, later, arguments, message):
    with pytest.raises(ValueError, match=message):
        integrate({"a": make(id=[1, 2]), "b": make(**later)}, **arguments)


def test_only_a_lookup_lets_the_first_key_repeat(make):
    with pytest.raises(ValueError, match=r"key 'id' of source 0 repeats.*left"):
        integrate([make(id=[1, 1]), make(id=[1])], on="id")


def test_sources_come_in_a_list_or_a_dict(make):
    with pytest.raises(TypeError, match="list or a dict"):
        integrate(make(id=[1]))
    with pytest.raises(ValueError, match="tables is empty"):
        integrate([])
    assert read(integrate([make(id=[2, 1])], on="id").table) == {"id": [2, 1]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["x", "y"], "'id' of source 1 matches no row: it shares no value"),
        (["ab ", " cd"], "matches no row.*after trimming spaces, as"),
        (["AB", "CD"], "after folding case, as with 'AB' and 'ab'"),
        (["AB ", "y"], "after trimming spaces and folding case"),
        (["ab", "CD"], "misses some rows.*after folding case"),
    ],
)
def test_keys_that_miss_get_the_cause(make, keys, message):
    with pytest.warns(UserWarning, match=message) as caught:
        integrate([make(id=["ab", "cd"]), make(id=keys)], on="id")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("keys", "others", "cure"),
    [
        (["001", "002", "100"], ["1", "2", "100"], "dropping leading zeros, as with '1' and '001'"),
        (["A7", "B1"], ["A007", "B1"], "dropping leading zeros"),
        (["2020-01-05", "x"], ["2020-1-5", "x"], "dropping leading zeros"),
        (["1", "2"], ["1.0", "2"], "writing numbers alike, as with '1.0' and '1'"),
        (["1.5", "2"], ["1.50", "2"], "writing numbers alike"),
        (["100000", "2"], ["1e+05", "2"], "writing numbers alike"),
        (
            ["007", "2"],
            ["7.0 ", "2"],
            "trimming spaces and writing numbers alike and dropping lead",
        ),
        (["1000", "2"], ["1,000", "2"], "dropping punctuation"),
        (["20200105", "x"], ["2020-01-05", "x"], "dropping punctuation"),
        (["AB-12", "x"], ["ab 12", "x"], "folding case and dropping punctuation"),
        (["Zürich", "x"], ["Zurich", "x"], "dropping accents"),
        ([0.3, 0.7], [0.1 + 0.2, 0.7], "rounding"),
        ([0.1, 0.5], np.array([0.1, 0.5], np.float32), "rounding"),
    ],
)
def test_keys_that_are_written_otherwise_get_the_cause(make, keys, others, cure):
    with pytest.warns(UserWarning, match=f"misses some rows of source 0, .* after {cure}"):
        integrate([make(id=keys), make(id=others)], on="id")
    days = [dt.date(2020, 1, 1)] * len(keys)
    with pytest.warns(UserWarning, match="would match after"):
        integrate([make(on=days, id=others), make(on=days, id=keys)], ["on", "id"], "left")


def test_keys_that_mean_other_things_are_no_near_miss(make):
    first = ["x", "10", "1.5", "1.05", "-5", "A+", "1-23", "2.10", "a\0b"]
    later = ["x", "100", "15", "1.005", "5", "A-", "12-3", "2.01", "a"]
    assert len(integrate([make(id=first), make(id=later)], on="id").table) == 17


def test_a_near_miss_between_later_sources(make):
    with pytest.warns(UserWarning, match="of source 2 misses some rows of source 1, but"):
        integrate([make(id=["a"]), make(id=["a", "07"]), make(id=["a", "7"])], on="id")


def test_one_near_miss_in_a_long_lookup(make, rng):
    keys = [f"K{k}" for k in range(10_000)]
    orders = make(id=[*rng.choice(keys, 30_000).tolist(), keys[-1], "K09999"])
    with pytest.warns(UserWarning, match="as with 'K9999' and 'K09999'"):
        integrate([orders, make(id=keys)], on="id", how="left")


def test_large_integers_are_never_rounded(make):
    merge = integrate([make(id=[BIG, 1], n=[BIG, 2]), make(id=[2.0**53, 1.0])], on="id")
    assert read(merge.table) == {"id": [BIG, 1, BIG - 1], "n": [BIG, 2, None]}
    assert read(integrate([make(n=[BIG]), make(n=[2.0, None])]).table) == {"n": [BIG, 2, None]}
    unsigned = make(n=np.array([2**64 - 1], np.uint64))
    assert read(integrate([make(n=[1]), unsigned]).table) == {"n": [1, 2**64 - 1]}
    sources = [make(id=[1], n=[BIG]), make(id=[1], n=[0.5])]
    with pytest.warns(UserWarning, match=r"'n' of source 1.*2\*\*53"):
        assert list(map(str, read(integrate(sources).table)["n"])) == [str(BIG), "0.5"]
    with pytest.raises(ValueError, match="'n' of source 1 cannot be one column"):
        integrate(sources, on="id", mapping={"n": "n"})
    assert read(integrate(sources, on="id").table) == {"id": [1], "n": [BIG], "n_1": [0.5]}


def test_numbers_that_meet_text_become_text(make):
    with pytest.warns(UserWarning, match=r"numbers and text\), so 'zip' holds text"):
        result = integrate([make(zip=[1.0, 0.1, None]), make(zip=["007"]), make(zip=[BIG])])
    assert read(result.table) == {"zip": ["1", "0.1", None, "007", str(BIG)]}


def test_numbers_that_meet_decimals_become_decimals(make):
    result = integrate([make(x=[Decimal("0.10"), None]), make(x=[0, BIG]), make(x=[0.125])])
    assert read(result.table) == {"x": [Decimal("0.1"), None, 0, BIG, Decimal("0.125")]}


def test_a_blank_column_takes_the_type_of_the_others(make):
    result = integrate([make(town=[np.nan]), make(town=[None]), make(town=["Oslo"])])
    assert read(result.table) == {"town": [None, None, "Oslo"]}


@pytest.mark.parametrize("types", [(np.float32, np.float64), (np.float64, np.float32)])
def test_float32_agrees_with_the_float64_it_rounds(make, types):
    first = make(id=[1, 2, 3], x=np.array([0.1, 1e6 + 0.7, 3], types[0]))
    later = make(id=[1, 2, 3], x=np.array([0.1, 1e6 + 0.7, 3.00001], types[1]))
    with pytest.warns(UserWarning, match="overruled 1 cell"):
        assert read(integrate([first, later], on="id").conflicts)["row"] == [2]
    narrow = first if types[0] == np.float32 else later
    assert np.asarray(integrate([narrow, narrow]).table["x"]).dtype == np.float32


def test_times_take_the_finest_unit_that_holds_them(make):
    fine = np.array(["2020-01-01T00:00:00.000000001", "2021-01-01"], "M8[ns]")
    coarse = np.array(["2021-01-01", "NaT"], "M8[ms]")
    stack = integrate([make(t=coarse), make(t=fine), make(t=[dt.date(2000, 1, 2)])]).table
    expected = np.concatenate([coarse, fine, np.array(["2000-01-02"], "M8[D]")])
    np.testing.assert_array_equal(np.asarray(stack["t"]), expected)
    assert len(integrate([make(t=coarse), make(t=fine)], on="t").table) == 3
    distant = make(t=np.array(["9999-01-01"], "M8[ms]"))
    assert read(integrate([make(t=fine[1:]), distant]).table)["t"][1].year == 9999
    with pytest.warns(UserWarning, match="too distant"):
        times = list(map(str, read(integrate([make(t=fine), distant]).table)["t"]))
    assert (times[0][-10:], times[2][:10]) == (".000000001", "9999-01-01")


def test_zoned_times_are_compared_as_instants(make):
    zones = pytest.importorskip("zoneinfo")
    noon = dt.datetime(2020, 6, 1, 12, tzinfo=zones.ZoneInfo("Europe/Oslo"))
    same = noon.astimezone(zones.ZoneInfo("Asia/Tokyo"))
    [time] = read(integrate([make(t=[noon]), make(t=[same])], on="t").table)["t"]
    assert (time, time.hour) == (noon, 12)
    with pytest.warns(UserWarning, match="times with a zone and times with no zone"):
        integrate([make(t=[noon]), make(t=[noon.replace(tzinfo=None)])])


CATEGORIES = {
    "pandas": lambda x: pd.DataFrame({"c": pd.Categorical(x)}),
    "enum": lambda x: pl.DataFrame({"c": pl.Series(x, dtype=pl.Enum(sorted(filter(None, x))))}),
    "polars": lambda x: pl.DataFrame({"c": pl.Series(x, dtype=pl.Categorical)}),
    "pyarrow": lambda x: pa.table({"c": pa.array(x).dictionary_encode()}),
}


@pytest.mark.parametrize("later", CATEGORIES)
@pytest.mark.parametrize("first", CATEGORIES)
def test_categories_keep_all_levels(first, later):
    sources = [CATEGORIES[first](["b", "a", None]), CATEGORIES[later](["c", "b"])]
    assert read(integrate(sources).table) == {"c": ["b", "a", None, "c", "b"]}
    table = integrate(sources, on="c").table
    assert read(table) == {"c": ["b", "a", None, "c"]}
    dtype = table["c"].type if first == "pyarrow" else table["c"].dtype
    assert str(dtype).lower().startswith(("categor", "dictionary"))


@pytest.mark.parametrize(("first", "later"), list(permutations(LIBRARIES, 2)))
def test_sources_of_different_libraries(first, later):
    values = {
        "n": [BIG, 2],
        "open": [True, None],
        "town": [None, "Oslo"],
        "at": [dt.datetime(2020, 1, 1, 1), None],
        "took": [dt.timedelta(1), None],
        "cost": [Decimal("0.10"), Decimal("1.25")],
    }
    sources = [frame(first, {"id": [3, 1]}), frame(later, {"id": [1, 2]} | values)]
    table = integrate(sources, on="id").table
    assert library_of(table) == first
    assert read(table) == {"id": [3, 1, 2]} | {name: [None, *x] for name, x in values.items()}


def test_objects_and_bare_offsets_keep_their_values():
    mixed = integrate([pd.DataFrame({"a": ["x"]}), pd.DataFrame({"a": [1, "y"]})]).table
    assert read(mixed) == {"a": ["x", 1, "y"]}
    times = pd.DataFrame({"t": pd.to_datetime(["2020-01-01T00:00+02:00"])})
    assert read(integrate([pl.DataFrame({"a": [1]}), times]).table)["t"] == [None, times["t"][0]]


def test_an_index_that_is_named_like_a_column_is_kept_unless_it_repeats_it():
    plain = pd.DataFrame({"id": [1, 2], "x": [5.0, 6.0]})
    clashing = plain.set_axis(pd.Index([70, 80], name="id"))
    merged = integrate([plain, clashing], on="id").table
    assert merged.to_dict("list") == {"id": [1, 2], "x": [5, 6], "id_index": [70, 80]}
    pd.testing.assert_frame_equal(integrate([clashing] * 2).table, pd.concat([clashing] * 2))
    repeating = plain.set_index("id", drop=False)
    pd.testing.assert_frame_equal(integrate([plain, repeating], on="id").table, plain)


def test_pandas_labels_and_indexes():
    first = pd.DataFrame({0: [1, 2], ("a", 1): [5, 6]}, index=[7, 7])
    later = pd.DataFrame({0: [2, 1, 3], ("a", 1): [0, 0, 0]}, index=["x", "y", "z"])
    lookup = integrate([first, later], on=0, how="left").table
    assert lookup.index.tolist() == [7, 7]
    assert lookup.columns.tolist() == [0, ("a", 1), ("a", "1_1")]
    assert integrate([first, first]).table.index.tolist() == [0, 1, 2, 3]
    assert integrate([later, first]).table.index.tolist() == ["x", "y", "z", 7, 7]
    named = pd.DataFrame({"x": [1.0, 2.0]}, index=pd.Index([5, 6], name="id"))
    merge = integrate([named, pd.DataFrame({"id": [6, 7], "x": [2.0, 3.0]})], on="id").table
    pd.testing.assert_frame_equal(merge, pd.concat([named, named[1:].rename({6: 7}) + 1]))
    with pytest.raises(ValueError, match="source 1 has several columns named 'x'"):
        integrate([named, named[["x", "x"]]])


def test_the_result_does_not_write_through_to_a_source():
    first = pd.DataFrame({"id": [1, 2], "x": [1.0, np.nan], "n": [3, 4]})
    before = first.copy()
    table = integrate([first, first.fillna(2)], on="id").table
    table.iloc[0] = 9
    pd.testing.assert_frame_equal(first, before)


def test_arrays_align_by_position(backend):
    first, later = np.array([[1, 10], [2, np.nan]]), np.array([[2, 20, 7], [3, 30, 8.0]])
    result = integrate([backend.put(first), backend.put(later)], on=0)
    assert type(result.table) is type(backend.put(first))
    expected = [[1, 10, np.nan], [2, 20, 7], [3, 30, 8]]
    np.testing.assert_array_equal(backend.get(result.table), expected)
    assert result.mapping == {0: {0: 0, 1: 1}, 1: {0: 0, 1: 1, 2: 2}}


def test_arrays_become_objects_rather_than_lose_a_value():
    assert integrate([[[BIG, 1]], [[2]]]).table.tolist() == [[BIG, 1], [2, None]]
    words = integrate([[["a", "x"]], [["a", "x"], ["long", "y"]]], on=0).table
    assert words.tolist() == [["a", "x"], ["long", "y"]]
    assert integrate([[["a", 1]], [["b", 2.5]]]).table.tolist() == [["a", 1], ["b", 2.5]]


def records(spread):
    key, value = st.integers(0, 6).map(lambda k: k * spread), st.none() | st.integers(0, 2)
    keyed = st.lists(st.tuples(key, value), min_size=1, unique_by=lambda record: record[0])
    blank = st.lists(st.tuples(st.none(), value), max_size=2)
    return st.builds(list.__add__, keyed, blank).flatmap(st.permutations)


@pytest.mark.filterwarnings("ignore:the key", "ignore:earlier sources overruled")
@pytest.mark.parametrize("how", ["outer", "left"])
@given(st.sampled_from([1, 10**9]).flatmap(lambda x: st.lists(records(x), min_size=2, max_size=3)))
def test_any_merge_equals_the_naive_one(make, how, sources):
    sources = [sources[0] * (2 if how == "left" else 1), *sources[1:]]
    tables = [make(k=[k for k, _ in x], v=[v for _, v in x]) for x in sources]
    result = integrate(tables, on="k", how=how, mapping={"v": "v"})
    rows, conflicts = merging.merge(sources, how)
    assert list(map(list, zip(*read(result.table).values(), strict=True))) == rows
    found = map(read(result.conflicts).get, ("source", "row", "kept", "other"))
    assert list(zip(*found, strict=True)) == conflicts


def test_titanic_comes_back_from_overlapping_parts(shared_data):
    whole = pd.read_csv(shared_data / "titanic.csv")
    parts = [whole[:600].drop(columns="Fare"), whole[300:].iloc[:, ::-1], whole[:300]]
    result = integrate(parts, on="PassengerId")
    pd.testing.assert_frame_equal(result.table[whole.columns], whole)
    assert result.conflicts.empty


@pytest.mark.parametrize(
    "as_key",
    [
        lambda k: k * 10**12,
        lambda k: k.astype(np.uint64) + np.uint64(2**63),
        lambda k: k / 8,
        lambda k: k.astype(np.float32),
        lambda k: k.astype("M8[ms]"),
        lambda k: k.astype(str).tolist(),
    ],
)
def test_long_keys_of_each_type(make, rng, as_key):
    a, b = rng.permutation(20_000), rng.permutation(20_000) + 15_000
    table = integrate([make(k=as_key(a), n=a), make(k=as_key(b), n=b)], on="k").table
    np.testing.assert_array_equal(np.asarray(table["n"]), np.append(a, b[b >= 20_000]))


def test_both_zeros_are_one_key(make):
    assert len(integrate([make(k=[0.0, 0.5]), make(k=[-0.0, np.inf])], on="k").table) == 3


def test_a_hash_collision_joins_no_keys(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda x: pl.zeros(len(x), pl.UInt64, eager=True))
    result = integrate([pl.DataFrame({"k": ["a", "b"]}), pl.DataFrame({"k": ["c", "a"]})], on="k")
    assert read(result.table) == {"k": ["a", "b", "c"]}


def test_like_sources_stack_as_they_are(make, backend):
    source = make(id=[BIG, 2], town=["Oslo", None])
    assert read(integrate([source, source]).table) == {x: 2 * y for x, y in read(source).items()}
    X = np.arange(6, dtype=np.float32).reshape(3, 2)
    stack = backend.get(integrate([backend.put(X), backend.put(X + 1)]).table)
    np.testing.assert_array_equal(stack, np.vstack([X, X + 1]), strict=True)


@pytest.mark.filterwarnings("ignore:earlier sources overruled")
@pytest.mark.parametrize("how", ["outer", "left"])
@pytest.mark.parametrize("library", ["numpy", "pandas", "polars"])
def test_floats_merge_in_blocks_as_they_do_one_by_one(monkeypatch, library, how):
    rng = np.random.default_rng(0)
    truth, tables = rng.standard_normal((60, 7)), []
    for rows in (rng.permutation(60)[:40] for _ in range(3)):
        X = truth[rows] + (rng.random((40, 7)) < 0.1)
        X[rng.random(X.shape) < 0.2] = np.nan
        X[:, 0], X[:, 3] = rows, rng.standard_normal(40)  # the key, and no one thing
        columns = {f"x{j}": [None if x != x else x for x in X[:, j].tolist()] for j in range(7)}
        tables.append(X if library == "numpy" else frame(library, columns))

    def merged():
        result = integrate(tables, on=0 if library == "numpy" else "x0", how=how)
        conflicts = {name: list(result.conflicts[name]) for name in ("row", "column", "other")}
        return np.asarray(result.table), result.mapping, conflicts

    in_blocks = merged()
    monkeypatch.setattr(sources, "float_blocks", lambda *_: [])
    assert in_blocks[0].shape[1] == 9
    assert len(in_blocks[2]["row"]) > 10
    np.testing.assert_equal(in_blocks, merged())


def test_a_few_rows_are_looked_up_with_no_copy_of_a_long_source():
    long = np.random.default_rng(0).standard_normal((40_000, 50))
    long[:, 0] = np.arange(len(long))
    few = np.where(np.eye(5, 50, 1), np.nan, long[:5])
    with config_context(n_threads=1):
        integrate([few, long], on=0, how="left")
        tracemalloc.start()
        try:
            table = integrate([few, long], on=0, how="left").table
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    np.testing.assert_array_equal(table, long[:5])
    assert peak < long.nbytes / 3


def test_a_conflict_of_numbers_stays_a_number_beside_one_of_text():
    pd = pytest.importorskip("pandas")
    left = pd.DataFrame({"id": range(20), "age": range(20, 40), "town": list("abcd") * 5})
    right = left.copy()
    right.loc[3, "age"], right.loc[5, "town"] = 99, "z"
    with pytest.warns(UserWarning, match="overruled 2 cells"):
        result = integrate([left, right], on="id")
    assert result.conflicts["kept"].tolist() == [23, "b"]
