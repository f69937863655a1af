"""The stand-in's functions in each layout, whether cuprep calls them so or not.

The plugin compares each call with CuPy's. The tests themselves compare the values with NumPy's.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.virtual_gpu import strict_cupy

LAYOUTS = {"C": lambda x: x, "F": lambda x: x.T, "strided": lambda x: x.T[::-1, ::-1]}
CALLS = """
    x + x; x * x[0]; -x; x > 0; x ** 2; xp.where(x > 1, x, 0); xp.clip(x, 0, 1); x.clip(0, 1)
    xp.frexp(x); xp.around(x); x.round(); xp.nan_to_num(x); xp.diff(x); xp.diff(x, axis=0)
    x.copy(); x.copy("K"); x.astype("f8"); xp.asarray(x, "f8"); xp.zeros_like(x); xp.ones_like(x)
    xp.full_like(x, 1); xp.asfortranarray(x); xp.ascontiguousarray(x); x.ravel(); x.flatten()
    x.reshape(2, 8); x.reshape(2, 8, order="F"); xp.zeros((2, 3), order="F"); xp.flip(x, 0)
    xp.sort(x); xp.sort(x, axis=0); xp.argsort(x); xp.argsort(x, axis=0); x.argsort(0)
    xp.partition(x, 1, 0)[1]; xp.cumsum(x, axis=0); x.cumsum(1); (x > 1).cumsum(0)
    x.sum(0); (x > 1).sum(1); x.argmax(1); xp.median(x, axis=0); xp.count_nonzero(x, axis=0)
    x.T[:, :, None].repeat(2, 2).T.sum(0); xp.nanmax(x, axis=0); xp.nansum(x, axis=0)
    x[i]; x[:, i]; x[i, i]; x[0][xp.stack([i, i]).T]; x.take(i, 1); x[x > 1]; x[:, x[0] > 1]
    xp.take_along_axis(x, xp.argsort(x, axis=0), 0); xp.searchsorted(xp.sort(x[0]), x)
    xp.concatenate([x, x]); xp.concatenate([x, x], 1); xp.stack([x, x]); xp.stack([x, x], -1)
    xp.hstack([x, x]); xp.vstack([x, x]); xp.column_stack([x, x[0]]); xp.tile(x, (2, 1))
    x.repeat(2, 0); x.repeat(2, 1); xp.tril(x); xp.triu(x); xp.diag(x); xp.diag(x[0]); x.diagonal()
    x @ x; x.dot(x); x @ x[0]; xp.stack([x, x]) @ x; xp.outer(x[0], x[1])
    xp.linalg.eigh(x + x.T); xp.linalg.eigvalsh(x + x.T); xp.linalg.cholesky(x @ x.T)
    xp.linalg.inv(x); xp.linalg.solve(x, x + 1); xp.linalg.qr(x); xp.linalg.qr(x, "r")
    xp.linalg.svd(x); xp.linalg.svd(x[:, :2], False); xp.linalg.svd(x[:2], False)
    xp.linalg.norm(x, axis=0); xp.unique(x); xp.nonzero(x); xp.bincount(i); xp.einsum("ij->i", x)
"""


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("call", CALLS.strip().replace("\n", ";").split(";"), ids=str.strip)
def test_a_call_gives_numpys_values_in_cupys_layout(rng, call, layout):
    x, i = (rng.random((4, 4)) + 4 * np.eye(4)).astype(np.float32), np.array([2, 0, 1])
    results = [
        eval(call.strip(), {"xp": xp, "x": layout(xp.asarray(x)), "i": xp.asarray(i)})
        for xp in (strict_cupy, np)
    ]
    found, expected = (parts if isinstance(parts, tuple) else [parts] for parts in results)
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours.get(), theirs, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", [None, "f4"])
def test_an_upload_keeps_fortrans_order_only_if_it_has_no_gaps(rng, layout, dtype):
    host = layout(rng.random((4, 3)))
    assert strict_cupy.asarray(host, dtype).flags.f_contiguous == host.flags.f_contiguous
