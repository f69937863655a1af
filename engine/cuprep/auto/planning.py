"""The third stage: the instructions that carry out the columns' treatments."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from cuprep.auto.custom import custom_values
from cuprep.auto.means import cross_fitted
from cuprep.auto.numbers import YEAR
from cuprep.auto.treatments import (
    BooleanEncoding,
    CategoryEncoding,
    CodeEncoding,
    CustomEncoding,
    LabelMeans,
    QuantityEncoding,
    Scaling,
    TextEncoding,
    Treatment,
    VectorEncoding,
)
from cuprep.data import Table
from cuprep.data.categories import all_frequent
from cuprep.plan import Instruction, Opaque, Plan, WriteNew, labels, parse
from cuprep.plan.categories import Lookup
from cuprep.plan.features import CELLS_AT_ONCE, ChainGroup, FillNaN, MakeFeatures, NumberGroup
from cuprep_kernels.features import (
    COSINE,
    EQUALS,
    LOG_SCORE,
    MISSING,
    SCORE,
    SINE,
    WEEKDAY,
    Feature,
)
from cuprep_kernels.runtime.arrays import spans

Chain: TypeAlias = list[Instruction]

_DAYS = {"season": YEAR, "week": 7, "time of day": 1}


class _Input(NamedTuple):
    """A fitted column, as a table that is to be transformed has it."""

    treatment: Treatment
    position: int
    name: str
    start: int  # the place of its first feature

    @property
    def width(self) -> int:
        """The number of its features, without the means of y."""
        each = self.treatment
        return len(each.suffixes) - (each.means.scores.shape[1] if each.means else 0)

    def quantity(self, errors: str) -> parse.ParseQuantity:
        form, encoding = self.treatment.format, self.treatment.encoding
        assert form is not None
        assert isinstance(encoding, QuantityEncoding)
        return parse.ParseQuantity(self.position, form, encoding.origin, errors)

    def labels(self) -> parse.ParseLabels:
        each = self.treatment
        return parse.ParseLabels(self.position, each.spelling, each.format, each.kind == "other")


def feature_plan(
    treatments: Sequence[Treatment],
    names: Sequence[Hashable],
    positions: Mapping[int, int],
    errors: str,
    table: Table | None,
    dtype: str | None,
    is_fit: bool,
) -> Plan:
    """Return the plan for a table that has the fitted columns at `positions`.

    Plain numbers go through one op together, and so do short columns that are read alike. If
    the table is that of the fit, the means of its y are cross-fitted.
    """
    starts = np.cumsum([0, *(len(each.suffixes) for each in treatments)]).tolist()
    alike: dict[Hashable, list[_Input]] = {}
    of_means = []
    for j, treatment in enumerate(treatments):
        if treatment.suffixes:
            given = _Input(treatment, positions[j], str(names[j]), starts[j])
            alike.setdefault(_layout(given, table) or j, []).append(given)
            if treatment.means:
                of_means.append(_means_group(treatment.means, given, starts[j + 1], is_fit))
    at_once = max(CELLS_AT_ONCE // (table.n_rows if table else 1), 1)
    groups = [
        _group(inputs[batch], layout == "plain", errors)
        for layout, inputs in alike.items()
        for batch in spans(len(inputs), len(inputs) if layout == "plain" else at_once)
    ]
    make = MakeFeatures([*groups, *of_means], list(positions.values()), starts[-1], dtype)
    return Plan(make, WriteNew())


def _means_group(means: LabelMeans, given: _Input, end: int, is_fit: bool) -> ChainGroup:
    """It is silent about new cells, as the column's other features have told of them."""
    places = np.arange(end - means.scores.shape[1], end)[None]
    if is_fit:
        return ChainGroup(Opaque(partial(cross_fitted, means, given.labels())), [[]], places)
    read = labels.MatchLabels([given.labels()], [means.vocabulary], "missing")
    return ChainGroup(read, [_numbers([scores]) for scores in means.scores.T], places)


def _layout(given: _Input, table: Table | None) -> Hashable:
    """Return what columns must have in common to share instructions, or None if none can."""
    match given.treatment.encoding:
        case QuantityEncoding():
            return "plain" if table and given.quantity("auto").reads_as_it_lies(table) else "parsed"
        case BooleanEncoding():
            return "boolean", len(given.treatment.suffixes)
        case CategoryEncoding(_, common, frequencies):
            return "category", len(common), frequencies is None
        case CodeEncoding(_, codes):
            return "codes", codes.shape[1]
    return None


def _group(inputs: list[_Input], is_plain: bool, errors: str) -> NumberGroup | ChainGroup:
    first, encodings = inputs[0], [each.treatment.encoding for each in inputs]
    if isinstance(vector := encodings[0], VectorEncoding):
        made = [(c, x) for c, each in enumerate(vector.scalings) for x in _scaled(each)]
        wanted = [(c, place, x) for place, (c, x) in enumerate(made, first.start)]
        n = len(vector.scalings)
        return NumberGroup(
            parse.ParseVectors(first.position, n, errors), [first.position] * n, wanted
        )
    if quantities := [x for x in encodings if isinstance(x, QuantityEncoding)]:
        wanted = [
            (c, place, feature)
            for c, each in enumerate(quantities)
            for place, feature in enumerate(_features(each), inputs[c].start)
        ]
        read = None if is_plain else parse.StackQuantities([x.quantity(errors) for x in inputs])
        return NumberGroup(read, [each.position for each in inputs], wanted)
    places = np.add.outer([x.start for x in inputs], np.arange(first.width))
    return ChainGroup(*_instructions(inputs, errors), places)


def _instructions(inputs: list[_Input], errors: str) -> tuple[Instruction, list[Chain]]:
    """Return the instruction that reads columns of one layout, and the chains that follow it."""
    first, encodings = inputs[0], [each.treatment.encoding for each in inputs]
    match encodings[0]:
        case CustomEncoding() as custom:
            read = Opaque(partial(custom_values, custom, first.position, first.name))
            return read, [[FillNaN(custom.fills)]]
        case TextEncoding(tokens, longest, marks):
            return first.labels(), [[labels.FlagTokens(tokens)], [labels.LogLength(longest, marks)]]
    booleans = [x for x in encodings if isinstance(x, BooleanEncoding)]
    categories = [x for x in encodings if isinstance(x, CategoryEncoding)]
    coded = [x for x in encodings if isinstance(x, CodeEncoding)]
    vocabularies = [x.vocabulary for x in booleans or categories or coded]
    matched = labels.MatchLabels([each.labels() for each in inputs], vocabularies, errors)
    if coded:
        n_codes = coded[0].codes.shape[1]
        return matched, [_numbers([x.codes[:, k] for x in coded]) for k in range(n_codes)]
    return matched, _boolean_chains(booleans) if booleans else _category_chains(categories)


def _scaled(scaling: Scaling) -> Iterator[Feature]:
    def score(kind: int, standard: Sequence[float]) -> Feature:
        mean, residue, deviation = standard
        unit = scaling.log_unit or 1.0
        return Feature(kind, scaling.fill, mean, residue, 1 / deviation, scaling.knee, unit)

    yield score(SCORE, scaling.standard)
    if scaling.marks_missing:
        yield Feature(MISSING)
    if scaling.log_standard:
        yield score(LOG_SCORE, scaling.log_standard)


def _features(encoding: QuantityEncoding) -> Iterator[Feature]:
    yield from _scaled(encoding.scaling)
    yield from (Feature(EQUALS, level) for level in encoding.levels)
    for cycle in encoding.cycles:
        if cycle == "weekday":
            yield from (Feature(WEEKDAY, day, encoding.origin) for day in range(7))
        else:
            days = _DAYS[cycle]
            yield from (Feature(kind, 0, encoding.origin, unit=days) for kind in (SINE, COSINE))


def _lookup(tables: list[np.ndarray]) -> Lookup:
    """Each table has an entry for a missing cell, for each known label, and for an unseen one."""
    categories = [all_frequent(np.arange(len(table) - 2), has_missing=True) for table in tables]
    return Lookup(categories, [np.concatenate([x[1:-1], x[:1], x[-1:]]) for x in tables])


def _numbers(tables: list[np.ndarray]) -> Chain:
    return [_lookup(tables), labels.CodesAsNumbers()]


def _boolean_chains(encodings: list[BooleanEncoding]) -> list[Chain]:
    values, flags = [], []
    for vocabulary, fill, _ in encodings:
        known = [0.0, 1.0][-len(vocabulary.known or "01") :]
        values.append(np.array([fill, *known, fill]))
        flags.append(np.array([1.0, *[0.0] * len(known), 1.0]))
    features = [values, flags] if encodings[0].marks_missing else [values]
    return list(map(_numbers, features))


def _category_chains(encodings: list[CategoryEncoding]) -> list[Chain]:
    frequencies = [each.frequencies for each in encodings if each.frequencies is not None]
    width, tables = len(encodings[0].common) + bool(frequencies), []
    for vocabulary, common, _ in encodings:
        size, other = len(vocabulary.known or ()) + 2, width if frequencies else 0
        tables.append(np.full(size, other, np.uint8 if width < 256 else np.int32))
        tables[-1][common] = np.arange(1, len(common) + 1)
    one_hot: Chain = [_lookup(tables), labels.OneHot(width)]
    return [one_hot, _numbers(frequencies)] if frequencies else [one_hot]
