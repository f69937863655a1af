"""The steps of `integrate`."""
