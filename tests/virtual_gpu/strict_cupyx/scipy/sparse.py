"""A stand-in for `cupyx.scipy.sparse`: compressed matrices whose three arrays are on the device."""

import numpy as np
import scipy.sparse

from tests.virtual_gpu import strict_cupy
from tests.virtual_gpu.device_array import ndarray, storage


class _Compressed:
    ndim = 2

    def __init__(self, parts, shape=None):
        if isinstance(parts, _Compressed):
            parts = getattr(parts, f"to{self.format}")()
            parts, shape = (parts.data, parts.indices, parts.indptr), parts.shape
        elif scipy.sparse.issparse(parts):
            host, shape = parts.asformat(self.format), parts.shape
            parts = [strict_cupy.asarray(x) for x in (host.data, host.indices, host.indptr)]
        if not all(isinstance(part, ndarray) for part in parts):
            raise TypeError(f"{type(self).__name__} takes a SciPy matrix or three device arrays")
        self.data, self.indices, self.indptr = parts
        self.shape, self.dtype = shape, self.data.dtype
        if self.dtype.char not in "?fdFD":
            raise ValueError("Only bool, float32, float64, complex64 and complex128 are supported")

    @property
    def _host(self):
        """SciPy's matrix on the device's own memory, which does the work."""
        kind = getattr(scipy.sparse, type(self).__name__)
        return kind(storage((self.data, self.indices, self.indptr)), shape=self.shape)

    @property
    def nnz(self):
        return len(self.data)

    @property
    def has_canonical_format(self):
        return self._host.has_canonical_format

    @has_canonical_format.setter
    def has_canonical_format(self, claim):
        """CuPy would trust it."""
        assert claim == self._host.has_canonical_format

    @property
    def T(self):
        return _on_device(self._host.T)

    def sum_duplicates(self):
        host = self._host.copy()
        host.sum_duplicates()
        vars(self).update(vars(_on_device(host)))

    def copy(self):
        return _on_device(self._host.copy())

    def tocsr(self):
        return self if self.format == "csr" else _on_device(self._host.tocsr())

    def tocsc(self):
        return self if self.format == "csc" else _on_device(self._host.tocsc())

    def get(self):
        parts = self.data.get(), self.indices.get(), self.indptr.get()
        return type(self._host)(parts, shape=self.shape)

    def toarray(self):
        return ndarray(self._host.toarray())

    def __getitem__(self, index):
        return _on_device(self._host[storage(index)])

    def __matmul__(self, other):
        if isinstance(other, _Compressed):
            return _on_device((self._host @ other._host).tocsr())
        if not isinstance(other, ndarray):
            raise TypeError("a sparse matrix on the device multiplies only what lies there")
        return ndarray(np.asfortranarray(self._host @ storage(other)))


class csr_matrix(_Compressed):
    format = "csr"


class csc_matrix(_Compressed):
    format = "csc"


def _on_device(host):
    parts = [ndarray(part) for part in (host.data, host.indices, host.indptr)]
    return (csc_matrix if host.format == "csc" else csr_matrix)(parts, host.shape)


def hstack(blocks, format):
    return _on_device(scipy.sparse.hstack([block._host for block in blocks], format))


def vstack(blocks, format):
    return _on_device(scipy.sparse.vstack([block._host for block in blocks], format))
