"""One adapter for each container: the only code that knows a frame library."""
