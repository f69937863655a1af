"""Whole jobs, as a user would time them: their tables, who does them, and the right answers.

Every contender has `fit_transform` and `transform`, so a job is profiled like this:

    pipelines.clicks().fit_transform(tables.held_in("pandas", tables.clicks(1_000_000)))
"""
