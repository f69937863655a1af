import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cuprep.data.adapters.arrow_text import TEXT_TYPES, ArrowText
from cuprep_kernels.random import GOLDEN
from cuprep_kernels.text import learn, look_up

pa = pytest.importorskip("pyarrow")

each_layout = pytest.mark.parametrize("layout", TEXT_TYPES)


def held(backend, layout, *chunks):
    arrays = [pa.array(["cut off", *cells, "this too"], layout)[1:-1] for cells in chunks]
    return ArrowText(pa.chunked_array(arrays, layout), "cuda" if backend.name == "cuda" else "cpu")


def naive_codes(cells):
    places = {cell: c for c, cell in enumerate(dict.fromkeys(filter(str.__instancecheck__, cells)))}
    return [places.get(cell, -1) + 1 for cell in cells]


def labels_of_every_size(rng, n_labels):
    letters = rng.choice(list("ab\0é"), (n_labels, 70))
    return [
        "".join(row[:size])
        for row, size in zip(letters, rng.integers(0, 71, n_labels), strict=True)
    ]


@each_layout
@pytest.mark.parametrize("n_labels", [3, 1500])
def test_labels_are_numbered_as_they_first_appear(backend, rng, layout, n_labels):
    labels = [None, *labels_of_every_size(rng, n_labels)]
    cells = [labels[c] for c in rng.integers(len(labels), size=5000)]
    codes, dictionary = learn(held(backend, layout, cells[:2101], [], cells[2101:]))
    assert backend.get(codes).tolist() == naive_codes(cells)
    assert dictionary.n_labels == max(naive_codes(cells))


@each_layout
@pytest.mark.parametrize("dtype", ["u1", "i4", "f8"])
@pytest.mark.parametrize(
    ("cells", "expected", "met"),
    [
        (["b", "", "a long label, past a view"], [12, 11, 13], (False, False)),
        ([None, "b"], [10, 12], (True, False)),
        (["b\0", "a long label, past a vie!", "b"], [14, 14, 12], (False, True)),
    ],
)
def test_a_look_up_writes_entries_and_says_what_it_met(
    backend, layout, dtype, cells, expected, met
):
    _, dictionary = learn(held(backend, layout, ["", "b", "a long label, past a view"]))
    out = backend.put(np.zeros(len(cells), dtype))
    entries = np.arange(10, 15).astype(dtype)
    assert look_up(held(backend, layout, cells), dictionary, entries, out) == met
    assert_array_equal(backend.get(out), np.array(expected, dtype), strict=True)


def test_labels_that_share_a_hash_get_codes_of_their_own(backend):
    """A hash adds up a function of `word + position * GOLDEN`, so the two terms can be swapped."""
    words = np.array([1, 2], np.uint64)
    twin = words[::-1] + np.array([GOLDEN, 2**64 - int(GOLDEN)], np.uint64)
    cells = [words.tobytes(), twin.tobytes()] * 2
    column = pa.array(cells, pa.binary()).view(pa.string())
    text = ArrowText(pa.chunked_array([column]), "cuda" if backend.name == "cuda" else "cpu")
    codes, dictionary = learn(text)
    assert backend.get(codes).tolist() == [1, 2, 1, 2]
    assert len({word for word, tag in dictionary.slots.tolist() if tag}) == 1


@given(
    chunks=st.lists(st.lists(st.none() | st.text("ab\0ß", max_size=18), min_size=1), min_size=1),
    layout=st.sampled_from(TEXT_TYPES),
)
def test_any_chunks_give_the_naive_codes(backend, chunks, layout):
    codes, _ = learn(held(backend, layout, *chunks))
    assert backend.get(codes).tolist() == naive_codes([cell for each in chunks for cell in each])
