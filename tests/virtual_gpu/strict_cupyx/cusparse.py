"""A stand-in for `cupyx.cusparse`, which loads only if the cuSPARSE library is installed."""
