"""Fitted estimators as each format saved them, with the answers that they must keep giving.

A file holds the estimator's pickle, new rows and their classes, and its answers for those.
"""

from pathlib import Path


def folder(format_version):
    return Path(__file__).parent / f"format_{format_version}"
