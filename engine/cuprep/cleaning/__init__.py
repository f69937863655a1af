"""Finding and mending what is wrong in a table."""
