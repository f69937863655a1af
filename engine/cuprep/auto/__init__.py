"""From a messy table to a model's input, in three stages: `profile`, `decide` and `planning`."""
