"""Starts a stream at any draw, so that tasks can share one."""

from cuprep_kernels.random import GOLDEN


def skipped(key: int, count: int) -> int:
    """Return the key of the same stream without its first `count` draws."""
    return (key + count * int(GOLDEN) + 2**63) % 2**64 - 2**63
