"""The parts of `drift`."""
