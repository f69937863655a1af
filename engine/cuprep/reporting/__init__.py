"""The report: what a table holds, and what to do next, as one HTML page."""
