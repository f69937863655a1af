"""Finding the rows that describe one thing, though they are not equal."""
