"""Putting each column into the form that a model needs."""
