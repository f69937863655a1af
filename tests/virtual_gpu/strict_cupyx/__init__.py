"""A stand-in for `cupyx`, the companion of CuPy."""
