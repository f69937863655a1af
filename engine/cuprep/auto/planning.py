"""The third stage: the instructions that carry out the columns' treatments."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from cuprep.auto.custom import custom_values
from cuprep.auto.numbers import YEAR
from cuprep.auto.treatments import (
    BooleanEncoding,
    CategoryEncoding,
    CustomEncoding,
    QuantityEncoding,
    Scaling,
    TextEncoding,
    Treatment,
    VectorEncoding,
)
from cuprep.data.categories import all_frequent
from cuprep.plan import Instruction, Opaque, Plan, WriteNew, curves, labels, parse
from cuprep.plan.categories import Lookup
from cuprep.plan.features import CELLS_AT_ONCE, FeatureGroup, MakeFeatures
from cuprep.plan.numbers import Affine
from cuprep_kernels.runtime.arrays import spans

Chain: TypeAlias = list[Instruction]


class _Input(NamedTuple):
    """A fitted column, as a table that is to be transformed has it."""

    treatment: Treatment
    position: int
    name: str

    def quantity(self, origin: int, errors: str) -> parse.ParseQuantity:
        assert self.treatment.format is not None
        return parse.ParseQuantity(self.position, self.treatment.format, origin, errors)

    def labels(self) -> parse.ParseLabels:
        each = self.treatment
        return parse.ParseLabels(self.position, each.spelling, each.format, each.kind == "other")


def feature_plan(
    treatments: Sequence[Treatment],
    names: Sequence[Hashable],
    positions: Mapping[int, int],
    errors: str,
    n_rows: int,
) -> Plan:
    """Return the plan for a table of so many rows, which has the fitted columns at `positions`.

    Short columns that need the same instructions go through them together.
    """
    starts = np.cumsum([0, *(len(each.suffixes) for each in treatments)])
    alike: dict[Hashable, list[int]] = {}
    for j, treatment in enumerate(treatments):
        if treatment.suffixes:
            alike.setdefault(_layout(treatment) or j, []).append(j)
    groups = []
    for columns in alike.values():
        offsets = _offsets(treatments[columns[0]])
        for batch in spans(len(columns), max(CELLS_AT_ONCE // n_rows, 1)):
            inputs = [_Input(treatments[j], positions[j], str(names[j])) for j in columns[batch]]
            places = starts[columns[batch], None] + offsets
            groups.append(FeatureGroup(*_instructions(inputs, errors), places))
    return Plan(MakeFeatures(groups, list(positions.values())), WriteNew())


def _layout(treatment: Treatment) -> Hashable:
    """Return what columns must have in common to share instructions, or None if none can."""
    match treatment.encoding:
        case QuantityEncoding(scaling, _, levels, cycles):
            return (
                scaling.marks_missing,
                scaling.knee,
                not scaling.log_standard,
                len(levels),
                cycles,
            )
        case BooleanEncoding():
            return "boolean", len(treatment.suffixes)
        case CategoryEncoding(_, common, frequencies):
            return "category", len(common), frequencies is None
    return None


def _offsets(treatment: Treatment) -> np.ndarray:
    """Return the place among a column's features of each that its chains make, in their order."""
    if isinstance(treatment.encoding, VectorEncoding):  # each number has its indicator beside it
        return np.argsort([x.endswith("_missing") for x in treatment.suffixes], kind="stable")
    return np.arange(len(treatment.suffixes))


def _instructions(inputs: list[_Input], errors: str) -> tuple[Instruction, list[Chain]]:
    """Return the instruction that reads columns of one layout, and the chains that follow it."""
    first, encodings = inputs[0], [each.treatment.encoding for each in inputs]
    match encodings[0]:
        case CustomEncoding() as custom:
            read = Opaque(partial(custom_values, custom, first.position, first.name))
            return read, [[curves.ReplaceNaN(custom.fills)]]
        case TextEncoding(tokens, longest, marks):
            return first.labels(), [[labels.FlagTokens(tokens)], [labels.LogLength(longest, marks)]]
        case VectorEncoding(scalings):
            flags = curves.FlagNaN([i for i, each in enumerate(scalings) if each.marks_missing])
            vectors = parse.ParseVectors(first.position, len(scalings), errors)
            return vectors, [_scores(scalings), [flags]]
    if quantities := [x for x in encodings if isinstance(x, QuantityEncoding)]:
        readers = [at.quantity(x.origin, errors) for at, x in zip(inputs, quantities, strict=True)]
        return parse.StackQuantities(readers), _quantity_chains(quantities)
    booleans = [x for x in encodings if isinstance(x, BooleanEncoding)]
    categories = [x for x in encodings if isinstance(x, CategoryEncoding)]
    vocabularies = [x.vocabulary for x in booleans or categories]
    matched = labels.MatchLabels([each.labels() for each in inputs], vocabularies, errors)
    return matched, _boolean_chains(booleans) if booleans else _category_chains(categories)


def _scores(scalings: Sequence[Scaling], on_log_scale: bool = False) -> Chain:
    fills = np.array([each.fill for each in scalings])
    chain: Chain = [curves.ReplaceNaN(fills)]
    if on_log_scale:
        chain.append(curves.Arcsinh(fills, np.array([each.log_unit for each in scalings])))
    standards = [each.log_standard if on_log_scale else each.standard for each in scalings]
    mean, residue, deviation = np.array(standards).T
    return [*chain, curves.BoundedAffine(Affine(deviation, mean, residue), scalings[0].knee)]


def _quantity_chains(encodings: list[QuantityEncoding]) -> list[Chain]:
    first, scalings = encodings[0], [each.scaling for each in encodings]
    chains = [_scores(scalings)]
    if first.scaling.marks_missing:
        chains.append([curves.FlagNaN()])
    if first.scaling.log_standard:
        chains.append(_scores(scalings, on_log_scale=True))
    if first.levels:
        chains.append([curves.FlagValues(np.array([each.levels for each in encodings]))])
    for cycle in first.cycles:
        origins = np.array([each.origin for each in encodings], np.float64)
        if cycle == "weekday":
            days = np.tile(np.arange(7.0), (len(origins), 1))
            chains.append([curves.Weekday(origins), curves.FlagValues(days)])
        else:
            chains.append([curves.SineCosine(origins, YEAR if cycle == "season" else 1)])
    return chains


def _lookup(tables: list[np.ndarray]) -> Lookup:
    """Each table has an entry for a missing cell, for each known label, and for an unseen one."""
    categories = [all_frequent(np.arange(len(table) - 2), has_missing=True) for table in tables]
    return Lookup(categories, [np.concatenate([x[1:-1], x[:1], x[-1:]]) for x in tables])


def _boolean_chains(encodings: list[BooleanEncoding]) -> list[Chain]:
    values, flags = [], []
    for vocabulary, fill, _ in encodings:
        known = [0.0, 1.0][-len(vocabulary.known or "01") :]
        values.append(np.array([fill, *known, fill]))
        flags.append(np.array([1.0, *[0.0] * len(known), 1.0]))
    features = [values, flags] if encodings[0].marks_missing else [values]
    return [[_lookup(tables), labels.CodesAsNumbers()] for tables in features]


def _category_chains(encodings: list[CategoryEncoding]) -> list[Chain]:
    frequencies = [each.frequencies for each in encodings if each.frequencies is not None]
    width, tables = len(encodings[0].common) + bool(frequencies), []
    for vocabulary, common, _ in encodings:
        size, other = len(vocabulary.known or ()) + 2, width if frequencies else 0
        tables.append(np.full(size, other, np.uint8 if width < 256 else np.int32))
        tables[-1][common] = np.arange(1, len(common) + 1)
    one_hot: Chain = [_lookup(tables), labels.OneHot(width)]
    return [one_hot, [_lookup(frequencies), labels.CodesAsNumbers()]] if frequencies else [one_hot]
