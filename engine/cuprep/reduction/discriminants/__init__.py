"""The steps of linear discriminant analysis: what is gathered from rows, and what is solved."""
