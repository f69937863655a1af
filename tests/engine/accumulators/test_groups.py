import pickle

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep.accumulators import gather
from cuprep.accumulators.groups import GroupStatistics
from cuprep.data.sources import open_source
from cuprep_kernels.runtime.transfer import to_host
from tests.engine.distributed.partitioned import partitioned


@pytest.fixture
def table(rng):
    n = 100
    X = pd.DataFrame(
        {
            "group": pd.array(rng.choice(list("abcd"), n), "string"),
            "size": rng.normal(size=n),
            "stamp": pd.array(2**60 + rng.integers(999, size=n), "Int64"),
            "word": pd.array(rng.choice(list("xyz"), n), "string"),
        }
    )
    return X.mask(rng.random(X.shape) < 0.2)


def statistics(X, weight=None):
    with open_source(X, None, weight) as source:
        accumulator = GroupStatistics(source.schema, 0, summed=[1, 2], counted=[3])
        return accumulator, gather(accumulator, source)


def assert_same(found, expected):
    assert_array_equal(found.groups, expected.groups)
    assert_array_equal(found.sums.counts, expected.sums.counts)
    shift = found.sums.origin - expected.sums.origin
    assert_allclose(found.sums.means()[1] + shift[:, None], expected.sums.means()[1])
    ours, theirs = found.counts[3], expected.counts[3]
    assert_array_equal(list(map(to_host, ours.pairs)), list(map(to_host, theirs.pairs)))
    assert_array_equal(ours.overall.counts, theirs.overall.counts)


def test_means_agree_with_pandas(backend, table):
    overall, means = statistics(table)[1].sums.means()
    assert_allclose(overall[0], table["size"].mean())
    assert_allclose(means[0, 1:], table.groupby("group")["size"].mean())


@pytest.mark.parametrize("wrap", [pd.DataFrame, partitioned])
def test_whole_number_weights_equal_repeated_rows(backend, rng, table, wrap):
    weights = rng.integers(4, size=len(table))
    repeated = table.loc[table.index.repeat(weights)]
    assert_same(statistics(wrap(table), weights)[1], statistics(repeated)[1])


def test_saved_batches_merge_into_the_whole(backend, table):
    accumulator, whole = statistics(table)
    first, second = (statistics(rows)[1] for rows in (table[:2], table[2:]))
    saved = pickle.dumps(accumulator.save(first))
    assert b"cuprep" not in saved
    assert_same(accumulator.merge(accumulator.load(pickle.loads(saved)), second), whole)
