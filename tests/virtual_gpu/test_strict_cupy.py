import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from tests.virtual_gpu import strict_cupy as xp
from tests.virtual_gpu.device_array import Counts


@pytest.fixture
def counts():
    xp.counts.reset()
    return xp.counts


def missing_from(real, stand_in):
    """The public names of `stand_in`, and of its namespaces and classes, that `real` lacks."""
    for name in dir(stand_in):
        if name.startswith("_") or name.isupper() or name == "counts":
            continue
        offered = getattr(stand_in, name)
        if not hasattr(real, name):
            yield name
        elif isinstance(offered, SimpleNamespace | type):
            yield from missing_from(getattr(real, name), offered)


def test_every_name_exists_in_cupy():
    cupy = pytest.importorskip("cupy")
    assert list(missing_from(cupy, xp)) == []
    assert list(missing_from(cupy, SimpleNamespace(nanquantile=None))) == ["nanquantile"]


REFUSED = {
    "device + host": lambda device, host: device + host,
    "host + device": lambda device, host: host + device,
    "host += device": lambda device, host: host.__iadd__(device),
    "device @ host": lambda device, host: device @ host,
    "device + list": lambda device, host: device * [1, 2, 3],
    "conversion": lambda device, host: np.asarray(device),
    "function of host": lambda device, host: xp.sum(host),
    "function of list": lambda device, host: xp.maximum(device, [1, 2, 3]),
    "host output": lambda device, host: xp.sqrt(device, out=host),
    "host index": lambda device, host: device[host > 0],
    "assignment": lambda device, host: device.__setitem__(..., host),
    "sequence": lambda device, host: xp.stack([device, host]),
    "NumPy's keyword": lambda device, host: device.max(initial=0),
    "set from another dtype": lambda device, host: device.set(host.astype("f4")),
}


@pytest.mark.parametrize("operation", REFUSED.values(), ids=REFUSED)
def test_refusals(operation):
    with pytest.raises(TypeError):
        operation(xp.ones(3), np.ones(3))


def test_transfers_need_equal_shapes_and_a_contiguous_target():
    with pytest.raises(ValueError, match="shapes differ"):
        xp.ones(3).set(np.ones(1))
    with pytest.raises(RuntimeError, match="contiguous"):
        xp.ones(6)[::2].set(np.ones(3))
    with pytest.raises(RuntimeError, match="contiguous"):
        xp.ones(3).get(out=np.ones(6)[::2])


def test_only_numbers_go_on_the_device():
    with pytest.raises(ValueError, match="Unsupported dtype"):
        xp.asarray(["a"])


def test_only_an_upload_takes_the_other_byte_order():
    swapped = np.dtype("f8").newbyteorder()
    assert xp.asarray(np.ones(1, swapped)).tolist() == [1]
    with pytest.raises(ValueError, match="Unsupported dtype"):
        xp.ones(1).astype(swapped)


def test_an_array_takes_part_only_while_its_card_is_current():
    with xp.cuda.Device(1):
        other = xp.arange(3) + 1
    assert (other[1:].T.device.id, other.tolist()) == (1, [1, 2, 3])
    for operation in (xp.sum, lambda x: x + 1, lambda x: x[xp.arange(1)], lambda x: x.fill(0)):
        with pytest.raises(ValueError, match="different from the current device"):
            operation(other)
    assert (xp.asarray(other) + 1).device.id == 0


def test_arithmetic_flushes_float32_subnormals_and_copies_keep_them():
    tiny = np.float32(1e-40)
    x, zero = xp.asarray(np.array([tiny])), xp.zeros(1, "f4")
    for kept in (x.copy(), xp.sort(x), x.astype("f4"), xp.concatenate([x]), x[xp.arange(1)]):
        assert kept.get() == tiny
    small = xp.full(1, 1e-20, "f4")
    narrowed = xp.full(1, 1e-40).astype("f4")
    for flushed in (x * 1, x.max(), x.astype("f8"), small * small, narrowed, zero + 1e-40, x > 0):
        assert flushed.get() == 0
    assert xp.searchsorted(zero, x).item() == 0


def test_a_sort_that_runs_out_of_memory_raises_the_plain_error(virtual_gpu):
    virtual_gpu.limit_memory(1000)
    with pytest.raises(MemoryError) as caught:
        xp.zeros(100).sort()
    assert caught.type is MemoryError


def test_empty_is_poisoned():
    assert xp.isnan(xp.empty((2, 3), order="F")).all()
    assert xp.empty_like(xp.arange(2)).tolist() == [-1, -1]


def calculation(xp, x):
    y = xp.where(np.float32(0) < x, x, 0.5) @ x.T
    y += np.float64(2) * xp.eye(4)
    y[y > 3] = 3
    xp.fill_diagonal(y, xp.linalg.eigh(y + y.T)[0])
    xp.maximum(y, xp.median(y, axis=0), out=y)
    order = xp.argsort(y.var(axis=1), kind="stable")
    return xp.concatenate(
        [y[order, 0], xp.clip(y, None, 1).sum(0), xp.count_nonzero(x > 0, axis=1)]
    )


def test_results_are_numpys_and_stay_on_the_device(rng):
    x = rng.normal(size=(4, 3))
    np.testing.assert_array_equal(calculation(xp, xp.asarray(x)).get(), calculation(np, x))


def test_elements_are_views_and_outputs_keep_their_identity():
    x = xp.zeros((2, 2))
    x[1, 0].fill(4)
    assert xp.sqrt(x, out=x) is x is xp.asarray(x)
    assert isinstance(x.sum(), xp.ndarray)
    assert pickle.loads(pickle.dumps(x)).tolist() == [[0, 0], [2, 0]]


def test_other_libraries_arrays_are_shared_not_copied(counts):
    x = xp.zeros(3)
    for name, adopt in [("__cuda_array_interface__", xp.asarray), ("__dlpack__", xp.from_dlpack)]:
        assert adopt(SimpleNamespace(**{name: getattr(x, name)})).data.ptr == x.data.ptr
    assert counts == Counts()


def test_traffic_is_counted(counts):
    x = xp.asarray(np.arange(4.0))
    total = (x * x).sum()
    assert counts == Counts(uploads=1, upload_bytes=32)
    counts.reset()
    assert float(total) == 14
    assert x[x > 1].size == xp.flatnonzero(x > 1).size == 2
    assert counts == Counts(downloads=1, download_bytes=8, syncs=3)


def test_staging_through_pinned_memory_on_a_stream(counts):
    staging = np.frombuffer(xp.cuda.alloc_pinned_memory(24), np.float64)
    with xp.cuda.Device(0), xp.cuda.Stream(non_blocking=True) as stream:
        assert xp.cuda.get_current_stream() is stream
        xp.ones(3).get(out=staging, blocking=False)
    stream.record().synchronize()
    assert xp.cuda.get_current_stream().ptr == 0
    assert staging.tolist() == [1, 1, 1]
    assert counts.syncs == 1


def test_results_are_in_c_order_unless_they_copy_their_operand():
    x = xp.ones((3, 2), order="F")
    for result in (x + x, xp.sort(x), xp.concatenate([x, x]), x[:, xp.arange(2)], x.copy()):
        assert result.flags.c_contiguous
    for result in (x.astype("f4"), xp.zeros_like(x), xp.add(x, 1, out=x), xp.argsort(x, axis=0)):
        assert not result.flags.c_contiguous
