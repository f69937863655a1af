"""What each column of a cleaned table holds, and how that shows."""

import datetime
import re
from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep.data.cells import factorize_cells, is_period, tightened, unmasked
from cuprep.data.headings import names_codes, names_key, names_what_is_counted
from cuprep.data.identifiers import code_counts, is_identifier
from cuprep.data.nominal import coded, in_label_order
from cuprep.data.retyping import holds_dates
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

Kind = Literal["number", "category", "boolean", "date", "identifier", "text", "constant", "other"]

FEW = 20  # distinct values, which can be categories however few the rows
_LEVELS = 12  # distinct whole numbers, which may be codes
_ROWS_A_LEVEL = 10
_GLANCE, _SAMPLE = 1000, 2**12  # cells
_NEARLY_ALL = 0.95
_WORDS_OF_PROSE = 4
_AMOUNT = re.compile(r"[^\w\s]{0,2}(?!0\d+$)\d{1,6}(?:\D{1,3}\d{1,6})*\D{0,8}|\D{1,3}\d+\.\d+")
_DIGITS_OF_A_CODE = 9  # as in a phone number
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
        return Levels(codes, to_host(found.labels[0]), _counts(codes, 0, table.row_counts))


def levels_from(
    codes: np.ndarray, cells: np.ndarray, row_counts: np.ndarray | None = None
) -> Levels:
    """The levels of the column `cells[codes]`. A cell may repeat or be missing, as is code -1."""
    (places,), (labels,) = in_label_order(*factorize_cells(cells))
    codes = np.append(places, 0).astype(np.min_scalar_type(len(labels))).take(codes)
    return Levels(codes, labels, _counts(codes, len(labels), row_counts))


def _counts(codes: Array, n_labels: int, row_counts: np.ndarray | None) -> np.ndarray:
    if row_counts is None:
        return code_counts(codes, n_labels)
    return np.bincount(codes, row_counts, n_labels + 1).astype(np.int64)


def examined(table: Table, j: int, name: Hashable) -> tuple[Verdict, Levels | None]:
    """A cleaned column's verdict, and its levels if it took them to reach it."""
    held = table.kind(j)
    try:
        if held == "numeric" and shows_fractions(table.values(j)[:_SAMPLE]):
            return Verdict("number", "it holds numbers"), None
        levels = levels_of(table, j)
    except (TypeError, ValueError):
        return Verdict("other", "its cells are not single values"), None
    if len(levels.labels) < 2 or held == "text":
        return verdict_on_labels(levels, name), levels
    if held == "numeric":
        return _of_numbers(levels, name), levels
    if holds_dates(table, j) or is_period(type(levels.labels[0])):
        return Verdict("date", "it holds dates"), levels
    if isinstance(levels.labels[0], np.timedelta64 | datetime.timedelta):
        return Verdict("number", "it holds durations"), levels
    return verdict_on_labels(levels, name), levels


def says_yes_or_no(labels: Iterable[object]) -> bool:
    """Whether the labels are spellings of yes and no, and both occur."""
    return {TRUTHS.get(str(label).lower()) for label in labels} == {"0", "1"}


def shows_fractions(values: Array) -> bool:
    """Whether some cells have fractions, and more than two values."""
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
    counts_rows = values[0] in (0, 1) and values[-1] - values[0] + 1 == n_labels == n_values
    if counts_rows and (names_key(name) or names_what_is_counted(name, n_labels > FEW)):
        return Verdict("identifier", "it numbers the rows")
    hardly_repeats = n_labels >= _NEARLY_ALL * n_values
    if hardly_repeats and names_key(name, n_labels > FEW):
        return Verdict("identifier", "it is named as a code, and hardly ever repeats")
    if names_codes(name) and not (hardly_repeats and n_labels > FEW):
        return Verdict("category", f"it is named as a code, and has {n_labels:,} values")
    if 2 < n_labels <= min(_LEVELS, n_values // _ROWS_A_LEVEL):
        return Verdict("number", f"its {n_labels} whole numbers may be amounts or codes", True)
    return Verdict("number", "it holds numbers")


def verdict_on_labels(levels: Levels, name: Hashable) -> Verdict:
    n_labels, n_values = len(levels.labels), int(levels.counts[1:].sum())
    if not n_labels:
        return Verdict("constant", "it has no values")
    if n_labels == 1 and not levels.counts[0]:
        return Verdict("constant", "every row has the same value")
    if n_labels == 1:
        return Verdict("boolean", "it has one value, which is present or missing")
    if n_labels == 2:
        return Verdict("boolean", "it has two values")
    if n_labels <= FEW and says_yes_or_no(levels.labels):
        return Verdict("boolean", "it says yes or no")
    hardly_repeats = n_labels >= _NEARLY_ALL * n_values
    is_mostly_present = n_values >= levels.counts[0]  # otherwise, having a value says something
    if hardly_repeats and is_mostly_present and names_key(name, n_labels > FEW):
        return Verdict("identifier", "it is named as a code, and hardly ever repeats")
    if n_labels > FEW:
        spread = list(map(str, levels.labels[:: max(1, n_labels // _GLANCE)]))
        n_words = np.mean([len(text.split()) for text in spread])
        if hardly_repeats and is_mostly_present and n_words < 1.5 and not _may_be_amounts(spread):
            return Verdict("identifier", "it holds single words that hardly ever repeat")
        if is_identifier(levels.counts):
            return Verdict("text", f"most of its values differ ({n_labels:,} in {n_values:,})")
        if n_words >= _WORDS_OF_PROSE and n_labels > 2 * FEW:
            return Verdict("text", f"it holds {n_labels:,} different phrases")
    return Verdict("category", f"it has {n_labels:,} labels")


def _may_be_amounts(texts: list[str]) -> bool:
    """Whether most are short runs of digits, such as 120/80, in a form that is not read."""
    amounts = filter(_AMOUNT.fullmatch, texts)
    n_amounts = sum(":" in x or sum(map(str.isdigit, x)) < _DIGITS_OF_A_CODE for x in amounts)
    return 2 * n_amounts > len(texts)
