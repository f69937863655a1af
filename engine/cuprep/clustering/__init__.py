"""Clustering: a few centres that stand in for the rows."""
