"""What `fit` decides for one column, as typed records that a pickle holds as plain values."""

from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np
from sklearn.base import TransformerMixin

from cuprep.algorithms.target_means import Target
from cuprep.parsing.formats import Format
from cuprep.plan.labels import Vocabulary
from cuprep.plan.parse import Spelling


class Preferences(NamedTuple):
    """What the caller asks of the features."""

    width: int  # the most indicators for one column
    for_trees: bool


class Scaling(NamedTuple):
    """How numbers are filled and standardised."""

    fill: float
    marks_missing: bool
    knee: float  # in standard deviations, beyond which scores bend
    standard: list[float]  # the mean, what that loses to rounding, and the deviation
    log_unit: float | None = None  # if a second feature has the numbers on a log scale
    log_standard: list[float] | None = None


class QuantityEncoding(NamedTuple):
    """Numbers, or dates as seconds."""

    scaling: Scaling
    origin: int  # which is taken from each value, so that large integers keep their differences
    levels: tuple[float, ...] = ()  # numbers that also get an indicator
    cycles: tuple[str, ...] = ()  # of dates: "season", "weekday", "week" or "time of day"


class VectorEncoding(NamedTuple):
    """Lists of numbers that have one length."""

    scalings: tuple[Scaling, ...]


class BooleanEncoding(NamedTuple):
    """The last label is 1, and the other is 0."""

    vocabulary: Vocabulary
    fill: float
    marks_missing: bool


class CategoryEncoding(NamedTuple):
    """Code 0 is a missing cell, and the known labels follow it."""

    vocabulary: Vocabulary
    common: np.ndarray  # the codes that have an indicator of their own
    frequencies: np.ndarray | None  # if the others are pooled: for each code, and then unseen ones


class CodeEncoding(NamedTuple):
    """Categories as numbers, for trees."""

    vocabulary: Vocabulary
    codes: np.ndarray  # a row for a missing cell, for each known label, and for an unseen one


class TextEncoding(NamedTuple):
    """Free text, or cells such as lists that count as their text."""

    tokens: list[str]
    longest: int
    marks_missing: bool


class CustomEncoding(NamedTuple):
    """The caller's own transformer, and a fill for each of its result's columns."""

    transformer: TransformerMixin
    fills: np.ndarray


Encoding: TypeAlias = (
    QuantityEncoding
    | VectorEncoding
    | BooleanEncoding
    | CategoryEncoding
    | CodeEncoding
    | TextEncoding
    | CustomEncoding
)


class LabelMeans(NamedTuple):
    """The means of y for a column's labels, as standard scores. Rare labels are not kept."""

    vocabulary: Vocabulary
    scores: np.ndarray  # rows as in `CodeEncoding.codes`, with a column for each mean
    target: Target
    smooth: float  # the rows that the overall mean counts for, and that a label must have
    standard: np.ndarray  # the overall means, and the deviations of the labels' means


class Treatment(NamedTuple):
    """A column that has no encoding is dropped."""

    kind: str
    reason: str
    description: str = "dropped"
    suffixes: tuple[str, ...] = ()  # of the names of its features
    encoding: Encoding | None = None
    format: Format | None = None  # in which its text is read as quantities
    spelling: Spelling | None = None
    means: LabelMeans | None = None  # whose features follow those of the encoding


_PARTS = Scaling, Format, Vocabulary, LabelMeans, Target
_RECORDS = {x.__name__: x for x in (Treatment, *_PARTS, *get_args(Encoding))}


def saved(value: object) -> object:
    """Return a value with each record in it as `("record", its class's name, its fields)`."""
    if not isinstance(value, tuple):
        return value
    parts = tuple(map(saved, value))
    return ("record", type(value).__name__, parts) if type(value) in _RECORDS.values() else parts


def loaded(value: object) -> Any:
    """Undo `saved`."""
    match value:
        case tuple(("record", str(name), fields)):
            return _RECORDS[name](*map(loaded, fields))
        case tuple():
            return tuple(map(loaded, value))
    return value
