"""Slow formulas written from the definitions. None imports cuprep, so no bug can be shared."""
