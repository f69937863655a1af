"""The instruction that makes each column's cells consistent, by the rules that `fit` found."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from cuprep.data import Table
from cuprep.data.retyping import has_zone, holds_dates, rebuilt
from cuprep.data.table import Categorical, Part
from cuprep.data.types import Container
from cuprep.parsing.cells import Cells
from cuprep.parsing.column import Cleaning, Rules
from cuprep.parsing.dates import LOCAL, ZONED
from cuprep.parsing.errors import cleaner_terms
from cuprep.parsing.percentages import PERCENT
from cuprep.parsing.reading import GRAMMARS
from cuprep.parsing.typed import with_replacements
from cuprep.plan.plan import Instruction, Job


@dataclass(frozen=True)
class CleanCells(Instruction[None, dict[int, Part]]):
    """Gives the columns in which a cell changes, by position. No cell depends on other rows."""

    rules: Sequence[Rules]
    errors: str

    def run(self, given: None, job: Job) -> dict[int, Part]:
        table, new = job.batch.table, job.batch.read_in_fit
        parts = (new.pop(j) if j in new else self.column(table, j) for j in range(table.n_columns))
        return {j: part for j, part in enumerate(parts) if part is not None}

    def column(self, table: Table, j: int) -> Part | None:
        """Return a cleaned column, or None if it stays as it is."""
        if _must_read(table, j, rules := self.rules[j]):
            as_text = rules.holds_text and table.kind(j) == "numeric"
            cells = Cells(table, j, cleaner_terms(table, j), rules.replace, as_text)
            return cleaned_column(Cleaning(cells, is_fit=False), rules, table, j, self.errors)
        if not rules.replace:
            return None
        with ExitStack() as stack:
            return with_replacements(table, j, rules.replace, stack)


@dataclass(frozen=True)
class WriteCleaned(Instruction[Mapping[int, Part], Container]):
    """Puts cleaned columns in their places. Text and times keep the type that they had."""

    rules: Sequence[Rules]

    def run(self, given: Mapping[int, Part], job: Job) -> Container:
        table = job.batch.table
        if not given and table.block() is not None and table.names is None:
            return table.array(table.native.copy())
        as_before, in_utc = [], []
        for j, part in given.items():
            if not isinstance(part, Categorical):
                continue
            rules, kind = self.rules[j], table.kind(j)
            if rules.unit == ZONED and _must_read(table, j, rules):
                in_utc.append(j)
            elif rules.kind == kind == "text":
                if part.order is None and set(map(type, part.labels)) <= {str, np.str_, type(None)}:
                    as_before.append(j)
            elif kind == "other" and part.labels.dtype.kind in "mM":
                as_before.append(j)
        return job.output.converted(rebuilt(table, given, as_before, in_utc))


def cleaned_column(
    column: Cleaning, rules: Rules, table: Table, j: int, errors: str
) -> Categorical | None:
    """Return the table's column with its cells cleaned, or None if it stays as it is."""
    if (labels := column.cleaned(rules, errors)) is None:
        return None
    codes, order = column.typed.codes, None
    if rules.kind == "text" and (declared := table.declared_order(j)) is not None:
        order = _cleaned_order(declared, column.typed.cells, labels)
    if codes.min() < 0:
        missing = None if rules.kind == "text" else GRAMMARS[rules.kind].missing
        codes, labels = np.where(codes < 0, len(labels), codes), np.append(labels, [missing])
    if rules.is_whole and ((labels == np.rint(labels)) & (np.abs(labels) <= 2**53)).all():
        labels = labels.astype(np.int64)
    return Categorical(codes, labels, order)


def own_kind(table: Table, j: int) -> str:
    """Return "number", "date", "text" or "other", as the column's type says."""
    if (kind := table.kind(j)) == "other":
        return "date" if holds_dates(table, j) else "other"
    return "number" if kind == "numeric" else kind


def zoning(table: Table, j: int) -> str:
    return ZONED if has_zone(table, j) else LOCAL


def _must_read(table: Table, j: int, rules: Rules) -> bool:
    """Whether the cells are text, or of a type that the plan must refuse."""
    if rules.kind == "other":
        return False
    kind = own_kind(table, j)
    if kind == rules.kind == "date" and zoning(table, j) != rules.unit:
        raise ValueError(
            f"{table.label(j)} is fitted for dates with {rules.unit}, and holds dates with "
            f"{zoning(table, j)}"
        )
    if rules.kind == "text" and kind == "number":
        return rules.holds_text
    return kind == "text" or rules.unit == PERCENT or rules.kind not in ("text", kind)


def _cleaned_order(declared: list[object], old: np.ndarray, new: np.ndarray) -> list[str] | None:
    """Return ordered categories under their new spellings, each where it first came."""
    renamed = dict(zip(old.tolist(), new.tolist(), strict=True))
    order = [x for x in dict.fromkeys(renamed.get(x, x) for x in declared) if x is not None]
    return order if order and all(isinstance(x, str) for x in order) else None
