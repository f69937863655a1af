"""Fewer columns or rows that carry the same information."""
