"""Instructions that make features of labels and text, once for each distinct value."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from cuprep.data.categories import UNKNOWN
from cuprep.data.coded_columns import CodedColumns
from cuprep.parsing.kinds import TRUTHS, Levels
from cuprep.plan.categories import Codes
from cuprep.plan.features import stacked
from cuprep.plan.parse import ParseLabels
from cuprep.plan.plan import Instruction, Job
from cuprep.plan.surprises import Surprises, report_unreadable, report_unseen
from cuprep_kernels.indicators import indicators
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_backend

_WORD = re.compile(r"[^\W\d_]+|\d+")
_BOOLEANS = {"true": "1", "false": "0"}


class Vocabulary(NamedTuple):
    """The labels that `fit` saw in a column."""

    known: list[str] | None  # None stands for no and yes, in any spelling
    novelty: float  # the share of new rows that should have a new label

    def positions(self, labels: np.ndarray) -> np.ndarray:
        """Return each label's place among the known ones, or `UNKNOWN`."""
        texts = label_texts(labels) if self.known else as_truths(label_texts(labels))
        places = np.fromiter(map(self._places().get, texts, repeat(UNKNOWN)), np.int64, len(texts))
        if len(unseen := np.flatnonzero(places == UNKNOWN)):
            places[unseen] = list(map(self.finder(), (texts[i] for i in unseen)))
        return places

    def finder(self) -> Callable[[str], int]:
        """Return the function that gives one text's place, or `UNKNOWN`."""
        exact = self._places()
        loose = {_loosely(text): place for text, place in exact.items()}

        def find(text: str) -> int:
            text = text if self.known else as_truths([text])[0]
            return exact[text] if text in exact else loose.get(_loosely(text), UNKNOWN)

        return find

    def _places(self) -> dict[str, int]:
        return {text: place for place, text in enumerate(self.known or "01")}


@dataclass(frozen=True)
class MatchLabels(Instruction[None, CodedColumns]):
    """Reads columns for `Lookup`, with each label as its place in the column's vocabulary."""

    readers: Sequence[ParseLabels]
    vocabularies: Sequence[Vocabulary]
    errors: str

    def run(self, given: None, job: Job) -> CodedColumns:
        table, columns = job.batch.table, [reader.column for reader in self.readers]
        found, places = [reader.run(None, job) for reader in self.readers], []
        for j, levels, vocabulary in zip(columns, found, self.vocabularies, strict=True):
            places.append(vocabulary.positions(levels.labels))
            if (is_unseen := places[-1] == UNKNOWN).any():
                counts = levels.counts[1:]
                unseen = Surprises(levels.labels[is_unseen], counts[is_unseen], int(counts.sum()))
                if vocabulary.known is None:
                    report_unreadable(unseen, table.label(j), self.errors)
                else:
                    report_unseen(unseen, table.label(j), self.errors, vocabulary.novelty)
        with chosen_backend(0, 0, table.gpu_data) as backend:
            codes = to_backend(stacked([levels.codes for levels in found], table), backend)
        return CodedColumns(table, columns, codes, places, [bool(x.counts[0]) for x in found])


class CodesAsNumbers(Instruction[Codes, Array]):
    """Gives what was looked up as one feature for each column."""

    def run(self, given: Codes, job: Job) -> Array:
        return given.values.T


@dataclass(frozen=True)
class OneHot(Instruction[Codes, Array]):
    """Gives so many indicators for each column. Code 1 sets the first, and code 0 sets none."""

    width: int

    def run(self, given: Codes, job: Job) -> Array:
        widths = [self.width] * len(given.columns)
        return indicators(given.values, widths, np.uint8, False, order="F")


@dataclass(frozen=True)
class FlagTokens(Instruction[Levels, Array]):
    """Gives an indicator for each of these `tokens_of` a text."""

    tokens: Sequence[str]

    def run(self, given: Levels, job: Job) -> Array:
        texts, places = label_texts(given.labels), {x: i for i, x in enumerate(self.tokens)}
        found = list(map(frozenset(places).intersection, map(tokens_of, texts)))
        present = np.zeros((len(places), 1 + len(texts)), bool)
        owners = np.repeat(np.arange(1, 1 + len(texts)), np.fromiter(map(len, found), np.intp))
        present[np.fromiter(map(places.__getitem__, chain(*found)), np.intp), owners] = True
        return namespace(given.codes).asarray(present).take(given.codes, axis=1).T


@dataclass(frozen=True)
class LogLength(Instruction[Levels, Array]):
    """Gives each text's length on a log scale, on which the longest is 1."""

    longest: int
    marks_missing: bool  # with an indicator after the length

    def run(self, given: Levels, job: Job) -> Array:
        lengths = np.log1p([0, *map(len, label_texts(given.labels))]) / np.log1p(self.longest)
        rows = [lengths, np.arange(len(lengths)) == 0] if self.marks_missing else [lengths]
        return namespace(given.codes).asarray(np.array(rows)).take(given.codes, axis=1).T


def label_texts(labels: np.ndarray) -> list[str]:
    """Return labels as text. A missing cell makes floats of a file's integers, so 12.0 is "12"."""
    if labels.dtype.kind in "mM":
        return list(map(str, labels))
    if set(map(type, cells := labels.tolist())) == {str}:
        return cells
    return list(map(label_text, cells))


def label_text(label: object) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def as_truths(texts: list[str]) -> list[str]:
    """Return the texts with "1" for each spelling of yes, and "0" for each of no."""
    return [TRUTHS.get(text.strip().lower(), text) for text in texts]


def tokens_of(text: str) -> set[str]:
    """Return its words, and the characters at its ends, where a code has its series or suffix."""
    text = text.lower()
    return {f"starts_{text[:1]}", f"ends_{text[-1:]}", *map("has_".__add__, _WORD.findall(text))}


def _loosely(text: str) -> str:
    """Return what a file reader leaves of a label that it converts: "007" is 7, and "TRUE" is 1."""
    text = text.strip().lower()
    return _BOOLEANS.get(text) or re.sub(r"^0+(?=\d)|\.0+$", "", text)
