"""To be deleted: the base classes that rewrite methods."""
