"""The parts of `describe`."""
