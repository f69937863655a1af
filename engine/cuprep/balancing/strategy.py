"""`sampling_strategy`: how many rows each class gains."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

from cuprep.arguments import Rule, number, one_of

STRATEGY = (
    one_of("auto", "not majority", "minority", "not minority", "all")
    | number(lambda ratio: 0 < ratio <= 1, "above 0, up to 1")
    | Rule(lambda v: isinstance(v, Mapping) or callable(v), "a dict or a function that gives one")
)


def rows_to_add(strategy: Any, counts: dict[Hashable, int], y: Any) -> dict[Hashable, int]:
    """For an over-sampler, in the order of `counts`. Of equal classes, the first is chosen."""
    if callable(strategy):
        strategy = strategy(y)
        Rule(lambda v: isinstance(v, Mapping), "a dict").check("sampling_strategy(y)", strategy)
    targets = strategy if isinstance(strategy, Mapping) else _targets(strategy, counts)
    for label, target in targets.items():
        if label not in counts:
            raise ValueError(f"sampling_strategy names class {label!r}, which is not in y")
        if not isinstance(target, Integral) or int(target) < counts[label]:
            raise ValueError(
                f"sampling_strategy asks for {target!r} rows of class {label!r}, which has "
                f"{counts[label]:,}: an over-sampler needs a whole number, at least that many"
            )
    return {label: int(targets[label]) - n for label, n in counts.items() if label in targets}


def _targets(strategy: str | float, counts: dict[Hashable, int]) -> dict[Hashable, int]:
    largest, smallest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    if not isinstance(strategy, str):
        if len(counts) != 2:
            raise ValueError(
                f"sampling_strategy can be a ratio only for two classes, and y has {len(counts)}: "
                "pass a dict"
            )
        target = int(counts[largest] * strategy + 1e-9)  # 100 * 0.29 is just under 29
        return {label: target for label in counts if label != largest}
    if strategy == "minority":
        return {smallest: counts[largest]}
    spared = {"all": [], "not minority": [smallest]}.get(strategy, [largest])
    return {label: counts[largest] for label in counts if label not in spared}
