"""Summaries of columns, and of how they go together."""
