"""From a messy table to numbers that a model takes."""
