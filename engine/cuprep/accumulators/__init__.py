"""Mergeable statistics, and the driver that gathers them from any source."""
