"""Runs the real CuPy, numba-cuda and cuprep's launcher on machines that have no GPU.

`library` builds a `libcuda.so.1` whose cards are host memory and whose launches compute nothing.
`plugin` loads it, and has `calls` and `launches` repeat on it all that the virtual GPU does.
`make test-mock-driver` runs the tests here, which a plain run of pytest leaves out.
"""
