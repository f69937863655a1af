"""Tests the CUDA back end on machines that have no GPU.

`strict_cupy` stands in for CuPy, `emulator` runs kernels on its arrays, and `compiler` builds the
same kernels for real chips. Tests reach all this through the fixtures in `tests/conftest.py`.
"""
