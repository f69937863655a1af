"""The steps of principal component analysis: the axes, how many to keep, and batches."""
