import pytest

from cuprep.data.sources import queries, scan, scan_source, scan_table


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    """Even a small table comes in several batches, and each pass reads it anew."""
    for module in (scan, queries):
        monkeypatch.setattr(module, "HEAD_ROWS", 5)
    monkeypatch.setattr(scan, "MOST_ROWS", 23)
    for module in (scan_source, scan_table):
        monkeypatch.setattr(module, "_KEPT_SHARE", 0)
