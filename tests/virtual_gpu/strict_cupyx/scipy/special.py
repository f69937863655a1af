"""A stand-in for `cupyx.scipy.special`."""

from scipy import special as _special

from tests.virtual_gpu.device_array import on_device as _on_device

ndtr, ndtri = _on_device(_special.ndtr, 1), _on_device(_special.ndtri, 1)
