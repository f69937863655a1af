"""Reading text as numbers, dates and labels, and judging what a column holds."""
