"""A stand-in for `cupyx.scipy.sparse`: a CSR matrix whose three arrays are on the device."""

import scipy.sparse

from tests.virtual_gpu import strict_cupy
from tests.virtual_gpu.device_array import ndarray, storage


class csr_matrix:
    format = "csr"

    def __init__(self, parts, shape=None):
        if scipy.sparse.issparse(parts):
            host, shape = parts.tocsr(), parts.shape
            parts = [strict_cupy.asarray(x) for x in (host.data, host.indices, host.indptr)]
        if not all(isinstance(part, ndarray) for part in parts):
            raise TypeError("csr_matrix takes a SciPy matrix or three device arrays")
        self.data, self.indices, self.indptr = parts
        self.shape, self.dtype = shape, self.data.dtype
        if self.dtype.char not in "?fdFD":
            raise ValueError("Only bool, float32, float64, complex64 and complex128 are supported")

    def tocsr(self):
        return self

    def get(self):
        parts = self.data.get(), self.indices.get(), self.indptr.get()
        return scipy.sparse.csr_matrix(parts, shape=self.shape)

    def toarray(self):
        parts = storage((self.data, self.indices, self.indptr))
        return ndarray(scipy.sparse.csr_matrix(parts, shape=self.shape).toarray())
