"""Which columns of the sources make up each column of the result."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from cuprep.integration.joining.inputs import InputTable
from cuprep.integration.matching import matched_columns
from cuprep.messages import did_you_mean

Entry = TypeVar("Entry")

Wishes = dict[InputTable, dict[int, Hashable]]
"""The name that the caller gave to some columns. None keeps a column apart."""


@dataclass(eq=False)
class Slot:
    """A column of the result."""

    name: Hashable
    members: dict[InputTable, int] = field(default_factory=dict)
    forced: set[InputTable] = field(default_factory=set)  # members that the caller put here
    is_apart: bool = False  # it takes no other member, and may need another name

    def __str__(self) -> str:
        return " and ".join(source.label(j) for source, j in self.members.items())

    def is_guess(self, source: InputTable) -> bool:
        """Whether neither the caller nor a label put this member with the earlier ones."""
        if source in self.forced or source.labels[self.members[source]] == self.name:
            return False
        labels = [x.labels[j] for x, j in self.members.items()]
        i = list(self.members).index(source)
        known = map(_letters, [self.name, *labels[:i]])
        return _letters(labels[i]) not in known

    def note_guesses(self) -> None:
        for source, j in self.members.items():
            if self.is_guess(source):
                source.guesses[j] = self.name

    def warn_of_type(self, held: str, cause: str) -> None:
        message = f"{self} have unlike types ({cause}), so {self.name!r} holds {held}"
        list(self.members)[-1].warnings.append(message)


def _letters(label: Hashable) -> str:
    """A label without its case and separators."""
    return re.sub(r"[\s_.-]", "", str(label)).casefold()


def per_source(
    given: Mapping[Hashable, Entry], sources: Sequence[InputTable], argument: str
) -> dict[InputTable, Entry]:
    by_name = {source.name: source for source in sources}
    if unknown := [name for name in given if name not in by_name]:
        raise ValueError(f"{argument} names source {unknown[0]!r}, and there are {list(by_name)}")
    return {by_name[name]: entry for name, entry in given.items()}


def read_mapping(mapping: object, sources: Sequence[InputTable]) -> Wishes:
    wishes: Wishes = {source: {} for source in sources}
    if isinstance(mapping, list | tuple) and len(mapping) == len(sources):
        entries = dict(zip(sources, mapping, strict=True))
    elif not isinstance(mapping, Mapping | None):
        raise ValueError(f"mapping must be a dict, or a list of {len(sources)}: one a source")
    elif all(isinstance(entry, Mapping) for entry in (mapping or {}).values()):
        entries = per_source(mapping or {}, sources, "mapping")
    else:
        entries = {source: {} for source in sources[1:]}
        for label, name in (mapping or {}).items():
            if not (owners := [source for source in entries if label in source.labels]):
                raise ValueError(f"mapping names {label!r}, and no later source has such a column")
            for source in owners:
                entries[source][label] = name
    for source, entry in entries.items():
        if not isinstance(entry, Mapping | None):
            raise ValueError(f"the mapping for {source} must be a dict, not {entry!r}")
        for label, name in (entry or {}).items():
            if label not in source.labels:
                hint = did_you_mean(label, source.labels)
                raise ValueError(f"mapping names {label!r}, and {source} has no such column{hint}")
            wishes[source][source.labels.index(label)] = name
    return wishes


def aligned(sources: Sequence[InputTable], wishes: Wishes) -> list[Slot]:
    """The caller's wishes come first, then identical labels, then matches by name and values."""
    slots: list[Slot] = []
    for i, source in enumerate(sources):
        _place_wishes(slots, source, wishes[source])
        free = dict.fromkeys(j for j in range(len(source.labels)) if j not in wishes[source])
        vacant = [slot for slot in slots if source not in slot.members and not slot.is_apart]
        known = {old.labels[j]: slot for slot in vacant for old, j in slot.members.items()}
        for by_label in ({slot.name: slot for slot in vacant}, known):
            for j in list(free):
                if (slot := by_label.get(source.labels[j])) and source not in slot.members:
                    slot.members[source] = j
                    del free[j]
        for old in sources[:i]:
            _place_matches(vacant, old, source, free)
        names = {slot.name for slot in slots if not slot.is_apart}
        slots += [
            Slot(source.labels[j], {source: j}, is_apart=source.labels[j] in names) for j in free
        ]
    return slots


def _place_wishes(slots: list[Slot], source: InputTable, wishes: dict[int, Hashable]) -> None:
    by_name = {slot.name: slot for slot in slots if not slot.is_apart}
    for j, name in wishes.items():
        if name is None:
            slots.append(Slot(source.labels[j], {source: j}, is_apart=True))
            continue
        if name not in by_name:
            slots.append(by_name.setdefault(name, Slot(name)))
        slot = by_name[name]
        if slot.members.setdefault(source, j) != j:
            raise ValueError(f"mapping sends two columns of {source} to {name!r}")
        slot.forced.add(source)


def _place_matches(
    slots: Sequence[Slot], old: InputTable, new: InputTable, free: dict[int, None]
) -> None:
    vacant = {x.members[old]: x for x in slots if old in x.members and new not in x.members}
    if not vacant or not free:
        return
    for left, right, _ in matched_columns(old.table, new.table):
        if left in vacant and right in free:
            vacant[left].members[new] = right
            del free[right]


def in_order(slots: Sequence[Slot], sources: Sequence[InputTable]) -> list[Slot]:
    """As their columns first appear."""
    return sorted(slots, key=lambda x: min((sources.index(s), j) for s, j in x.members.items()))


def final_names(slots: Sequence[Slot], first: InputTable) -> list[Hashable]:
    """A column whose label is taken gets its source's name as a suffix."""
    if first.table.names is None:
        return list(range(len(slots)))
    names: dict[Hashable, Slot] = {}
    for slot in sorted(slots, key=lambda x: x.is_apart and first not in x.members):
        name = slot.name if first.table.holds_objects else str(slot.name)
        suffix = next(iter(slot.members)).name
        while name in names:
            is_nested = isinstance(name, tuple)
            name = (*name[:-1], f"{name[-1]}_{suffix}") if is_nested else f"{name}_{suffix}"  # type: ignore[index]
        names[name] = slot
    name_of = {slot: name for name, slot in names.items()}
    return [name_of[slot] for slot in slots]
