"""Evening out the classes of a labelled table."""
