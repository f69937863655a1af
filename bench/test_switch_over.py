"""Each drop-in beside its namesake, on the small tables around the switch from NumPy to kernels."""

import pytest

from bench.harness.comparison import shape_of
from bench.harness.contenders import Contender
from bench.harness.records import Case
from bench.harness.subjects import Variation
from bench.harness.targets import NoSlower
from bench.works import subjects
from cuprep_kernels.runtime.forms import SMALL_TABLE

DROP_INS = {subject.name: subject for _, subject in subjects() if subject.namesake}
SHAPES = [(1000, 20), (SMALL_TABLE // 16, 16), (SMALL_TABLE // 16 + 1, 16)]


@pytest.mark.parametrize(("n_rows", "width"), SHAPES)
@pytest.mark.parametrize("name", DROP_INS)
def test_drop_in(compare, tables, name, n_rows, width):
    subject = DROP_INS[name]
    data = Variation("", lambda _: n_rows, width).data(subject, tables)
    case, namesake = Case(compare.area, name, shape_of(data[0])), subject.namesake
    compare.enter(case, "cuprep", "subject", subject.work.call, data)
    compare.enter(case, namesake, "peer", Contender.of(subject.work.peers[namesake]), data)
    compare.conclude(case, NoSlower(namesake))
