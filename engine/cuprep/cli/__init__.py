"""The commands of `python -m cuprep`."""
