"""The rules of docs/architecture.md that no check of imports can see."""

import ast
import inspect
import pickle
import re
from collections import Counter
from pathlib import Path

import pytest

import cuprep

ROOT = Path(__file__).parents[1]
ENGINE = ROOT / "engine" / "cuprep"
AREAS = [
    "statistics",
    "cleaning",
    "integration",
    "reduction",
    "transformation",
    "clustering",
    "balancing",
]
ABOVE_DATA = [*AREAS, "auto", "reporting", "plot", "parsing", "algorithms", "plan", "accumulators"]
CLASSES = [name for name in cuprep.__all__ if inspect.isclass(getattr(cuprep, name))]
FRAMES = (
    r"""\.library (==|!=|in |not in )|\biloc\b|sys\.modules|["'](pandas|polars|pyarrow|cudf)["']"""
)
DASK = (
    r"""is_dask|is_partitioned|\bDask(Table|Source)|PartitionedMatrix|\.partitions\b|["']dask["']"""
)


def lines_that_match(pattern, folders):
    files = (path for folder in folders for path in (ENGINE / folder).rglob("*.py"))
    return [
        f"{path.relative_to(ENGINE)}: {line.strip()}"
        for path in files
        for line in path.read_text().splitlines()
        if re.search(pattern, line) and ">>>" not in line
    ]


def test_nothing_above_the_data_layer_branches_on_a_frame_library():
    assert lines_that_match(FRAMES, ABOVE_DATA) == []


def test_no_area_tests_for_dask():
    assert lines_that_match(DASK, [*AREAS, "auto", "reporting", "plot"]) == []


def test_no_class_name_is_defined_twice():
    files = [*ENGINE.rglob("*.py"), *(ROOT / "kernels").rglob("*.py")]
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", CLASSES)
def test_a_public_class_shows_its_source(name):
    assert re.match(rf"class {name}\b", inspect.getsource(getattr(cuprep, name)))


class OwnScaler(cuprep.StandardScaler):
    pass


def test_a_users_subclass_stays_its_own_in_a_pickle():
    loaded = pickle.loads(pickle.dumps(OwnScaler().fit([[1.0], [3.0]])))
    assert (type(loaded), loaded.transform([[3.0]]).tolist()) == (OwnScaler, [[1.0]])
