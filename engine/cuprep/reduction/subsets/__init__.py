"""The search for the best subset of columns."""
