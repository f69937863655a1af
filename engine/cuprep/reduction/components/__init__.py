"""The steps of principal component analysis: the axes, and how many to keep."""
