"""Making text columns consistent: spellings, markers of missing cells, numbers and dates."""
