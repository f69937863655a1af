"""cuprep's numeric ops: one folder an op, with one module for each back end. Not public."""
