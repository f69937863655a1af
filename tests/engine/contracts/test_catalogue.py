"""The code and the docs agree with the catalogue of public names."""

import re
from pathlib import Path

import numpy as np
import pytest

import cuprep
from tests.engine.catalogue import CATALOGUE
from tests.engine.containers import values_of
from tests.engine.public_names import OTHER_CALLS, PUBLIC, labels_for

CALLS = {entry.name: entry.run for entry in PUBLIC} | OTHER_CALLS
# Dask has tests of its own, in distributed/.
TAKEN = [
    (name, container)
    for name, entry in CATALOGUE.items()
    for container in entry.containers
    if container != "Dask"
]


def wrap(values, container, backend):
    if container in ("NumPy", "list", "GPU array"):
        return {"NumPy": np.asarray, "list": np.ndarray.tolist}.get(container, backend.put)(values)
    library = pytest.importorskip(container)
    if values.ndim == 1:
        return (library.array if container == "pyarrow" else library.Series)(values)
    columns = {f"c{j}": column for j, column in enumerate(values.T)}
    return (library.table if container == "pyarrow" else library.DataFrame)(columns)


@pytest.mark.parametrize(("name", "container"), TAKEN)
def test_each_listed_container_gives_the_same_numbers(backend, rng, name, container):
    X = (rng.lognormal(size=(40, 3)) * [1e2, 1e3, 1e4]).round() + 1
    y = labels_for(X)
    result = CALLS[name](wrap(X, container, backend), wrap(y, container, backend))
    result = backend.get(result) if container == "GPU array" else values_of(result)
    np.testing.assert_allclose(result, CALLS[name](X, y), atol=1e-12)


def test_the_docs_list_each_names_host_steps():
    page = (Path(__file__).parents[3] / "docs" / "gpu.md").read_text()
    section = page.partition("## Steps that stay on the host")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", section, re.MULTILINE))
    assert listed == {n: "; ".join(e.host_steps) for n, e in CATALOGUE.items() if e.host_steps}


def test_editors_see_every_name():
    source = Path(cuprep.__file__).with_suffix(".pyi").read_text()
    assert set(re.findall(r"(\w+) as \1\b", source)) == {*CATALOGUE, "plot"}
