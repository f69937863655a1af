"""Whole jobs: steps in a row, or side by side."""
