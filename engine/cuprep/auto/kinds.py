"""What each column of a cleaned table holds, and how that shows."""

import re
from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple

import numpy as np

from cuprep.cleaning.values.spelling import last_word
from cuprep.tables import Table
from cuprep.tables.cells import tightened, unmasked
from cuprep.tables.identifiers import code_counts, is_identifier
from cuprep.tables.nominal import coded
from cuprep.tables.retyping import holds_dates
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

Kind = Literal["number", "category", "boolean", "date", "identifier", "text", "constant", "other"]

FEW = 20  # distinct values, which can be categories however few the rows
_LEVELS = 12  # distinct whole numbers, which may be codes
_ROWS_A_LEVEL = 10
_GLANCE = 1000  # cells
_NEARLY_ALL = 0.95
_WORDS_OF_PROSE = 4
_KEYS = {"id", "key", "uuid", "guid", "index", "idx", "row", "rowid", "serial", "unnamed"}
_CODES = {"id", "key", "zip", "zipcode", "postcode", "postal", "sku", "type", "category"}
_MEASURES = {"time", "t", "x", "year", "month", "week", "day", "hour", "step", "age", "rank"}
_MEASURES |= {"minute", "second", "epoch", "position", "place", "score", "size", "dose", "level"}
TRUTHS = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}


class Verdict(NamedTuple):
    """Cells such as lists are "other". `has_levels` marks numbers that may also be codes."""

    kind: Kind
    reason: str
    has_levels: bool = False


class Levels(NamedTuple):
    """A column as codes: 0 where missing, else 1 + the position among the sorted labels."""

    codes: Array
    labels: np.ndarray
    counts: np.ndarray  # of each code


def levels_of(table: Table, j: int) -> Levels:
    with coded(table, columns=[j]) as found:
        codes = to_host(found.codes[0]) if table.gpu_data is None else found.codes[0]
        return Levels(codes, to_host(found.labels[0]), code_counts(codes))


def examined(table: Table, j: int, name: Hashable) -> tuple[Verdict, Levels | None]:
    """A cleaned column's verdict, and its levels if it took them to reach it."""
    held = table.kind(j)
    try:
        if held == "numeric" and _shows_fractions(table.values(j)[:_GLANCE]):
            return Verdict("number", "it holds numbers"), None
        levels = levels_of(table, j)
    except (TypeError, ValueError):
        return Verdict("other", "its cells are not single values"), None
    n_labels = len(levels.labels)
    if not n_labels:
        verdict = Verdict("constant", "it has no values")
    elif n_labels == 1 and not levels.counts[0]:
        verdict = Verdict("constant", "every row has the same value")
    elif n_labels == 1:
        verdict = Verdict("boolean", "it has one value, which is present or missing")
    elif held == "other" and holds_dates(table, j):
        verdict = Verdict("date", "it holds dates")
    elif levels.labels.dtype.kind == "m":
        verdict = Verdict("number", "it holds durations")
    elif held == "numeric":
        verdict = _of_numbers(levels, name)
    else:
        verdict = _of_labels(levels, name)
    return verdict, levels


def names_codes(name: Hashable) -> bool:
    """Whether a column's name says that its numbers are labels: `store_id`, `Area code`."""
    return last_word(name) in _CODES or bool(re.search(r"(?i:(\b|_)code)$|[a-z]Code$", str(name)))


def says_yes_or_no(labels: Iterable[object]) -> bool:
    """Whether the labels are spellings of yes and no, and both occur."""
    return {TRUTHS.get(str(label).lower()) for label in labels} == {"0", "1"}


def _shows_fractions(values: Array) -> bool:
    """And more than two values."""
    if values.dtype.kind != "f":
        return False
    seen = to_host(unmasked(values))
    seen = seen[np.isfinite(seen)]
    return not _are_whole(seen) and bool(((seen > seen.min()) & (seen < seen.max())).any())


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.isfinite(values) & (values == np.rint(values))).all())


def _of_numbers(levels: Levels, name: Hashable) -> Verdict:
    values = tightened(levels.labels).astype(np.float64)
    n_labels, n_values = len(values), int(levels.counts[1:].sum())
    if values.tolist() == [0, 1]:
        return Verdict("boolean", "it has two values")
    if not _are_whole(values):
        return Verdict("number", "it holds numbers")
    word = last_word(name)
    counts_rows = values[0] in (0, 1) and values[-1] - values[0] + 1 == n_labels == n_values
    if counts_rows and (word in _KEYS or (n_labels > FEW and word not in {"", *_MEASURES})):
        return Verdict("identifier", "it numbers the rows")
    if names_codes(name):
        if n_labels >= _NEARLY_ALL * n_values and (word in _KEYS or n_labels > FEW):
            return Verdict("identifier", "it is named as a code, and hardly ever repeats")
        return Verdict("category", f"it is named as a code, and has {n_labels:,} values")
    if 2 < n_labels <= min(_LEVELS, n_values // _ROWS_A_LEVEL):
        return Verdict("number", f"its {n_labels} whole numbers may be amounts or codes", True)
    return Verdict("number", "it holds numbers")


def _of_labels(levels: Levels, name: Hashable) -> Verdict:
    n_labels, n_values = len(levels.labels), int(levels.counts[1:].sum())
    if n_labels == 2:
        return Verdict("boolean", "it has two values")
    if n_labels <= FEW and says_yes_or_no(levels.labels):
        return Verdict("boolean", "it says yes or no")
    is_unique = n_labels >= _NEARLY_ALL * n_values
    if is_unique and (last_word(name) in _KEYS or (n_labels > FEW and names_codes(name))):
        return Verdict("identifier", "it is named as a code, and hardly ever repeats")
    if n_labels > FEW:
        spread = levels.labels[:: max(1, n_labels // _GLANCE)]
        n_words = np.mean([len(str(label).split()) for label in spread])
        if is_unique and n_words < 1.5:
            return Verdict("identifier", "it holds single words that hardly ever repeat")
        if is_identifier(levels.counts):
            return Verdict("text", f"most of its values differ ({n_labels:,} in {n_values:,})")
        if n_words >= _WORDS_OF_PROSE and n_labels > 2 * FEW:
            return Verdict("text", f"it holds {n_labels:,} different phrases")
    return Verdict("category", f"it has {n_labels:,} labels")
