"""Mergeable statistics, and the driver that gathers them from any source."""

from cuprep.accumulators.driver import Accumulator, Fit, Gathered, Statistic, gather, run_fit

__all__ = ["Accumulator", "Fit", "Gathered", "Statistic", "gather", "run_fit"]
