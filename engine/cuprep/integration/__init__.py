"""Matching schemas, joining sources, and dropping redundant columns."""
