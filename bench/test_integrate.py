import pytest

import cuprep
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.harness.tables import FORMS
from bench.works.integration import INTEGRATE, differs_from, two_sources


@pytest.mark.parametrize("form", ["pandas", "polars"])
@pytest.mark.parametrize("how", ["outer", "left"])
def test_merge_on_sparse_keys(compare, tables, how, form):
    pytest.importorskip(form)
    sources = two_sources(tables.noise(450_000, 8))
    for X in sources:
        X[:, 0] *= 16
    compare(INTEGRATE, (*map(FORMS[form], sources), how), note=f"{how}, {form}")


def halves(X):
    rows = getattr(X, "iloc", X)
    return rows[: len(X) // 2], rows[len(X) // 2 :]


@pytest.mark.parametrize("form", ["pandas", "polars"])
def test_stack(compare, tables, form):
    X = tables.noise(1_000_000, 8)
    concat = {"pandas": pd, "polars": pl}[form].concat
    work = Work(
        "integrate",
        lambda X: cuprep.integrate(halves(X)).table,
        differs_from,
        peers={form: lambda X: concat(halves(X))},
        tolerance=0,
    )
    compare(work, X, note="stack", form=form)
