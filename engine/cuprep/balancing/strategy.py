"""`sampling_strategy`: how many rows each class gains, or keeps."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

from cuprep.base.arguments import Rule, number, one_of

_SIZES = number(lambda ratio: 0 < ratio <= 1, "above 0, up to 1") | Rule(
    lambda v: isinstance(v, Mapping) or callable(v), "a dict or a function that gives one"
)
STRATEGY = one_of("auto", "not majority", "minority", "not minority", "all") | _SIZES
UNDER_STRATEGY = one_of("auto", "not minority", "majority", "not majority", "all") | _SIZES

_NUDGE = 1 + 1e-15  # 100 * 0.29 is just under 29


def rows_to_add(strategy: Any, counts: dict[Hashable, int], y: Any) -> dict[Hashable, int]:
    """For an over-sampler, in the order of `counts`. Of equal classes, the first is chosen."""
    targets = _targets(strategy, counts, y, grows=True)
    return {label: target - counts[label] for label, target in targets.items()}


def rows_to_keep(strategy: Any, counts: dict[Hashable, int], y: Any) -> dict[Hashable, int]:
    """`rows_to_add` for an under-sampler. Classes that it leaves out keep all their rows."""
    return _targets(strategy, counts, y, grows=False)


def _targets(
    strategy: Any, counts: dict[Hashable, int], y: Any, grows: bool
) -> dict[Hashable, int]:
    """The final size of each class that the strategy names."""
    if callable(strategy):
        strategy = strategy(y)
        Rule(lambda v: isinstance(v, Mapping), "a dict").check("sampling_strategy(y)", strategy)
    targets = strategy if isinstance(strategy, Mapping) else _implied(strategy, counts, grows)
    need = "an over-sampler needs a whole number, at least that many"
    if not grows:
        need = "an under-sampler needs a whole number, from 0 to that many"
    for label, target in targets.items():
        if label not in counts:
            raise ValueError(f"sampling_strategy names class {label!r}, which is not in y")
        n = counts[label]
        if not isinstance(target, Integral) or not (
            int(target) >= n if grows else 0 <= int(target) <= n
        ):
            raise ValueError(
                f"sampling_strategy asks for {target!r} rows of class {label!r}, which has "
                f"{n:,}: {need}"
            )
    return {label: int(targets[label]) for label in counts if label in targets}


def _implied(
    strategy: str | float, counts: dict[Hashable, int], grows: bool
) -> dict[Hashable, int]:
    largest, smallest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    model = largest if grows else smallest  # the class whose size the others approach
    size = counts[model]
    if not isinstance(strategy, str):
        if len(counts) != 2:
            raise ValueError(
                f"sampling_strategy can be a ratio only for two classes, and y has {len(counts)}: "
                "pass a dict"
            )
        ratio = float(strategy)
        size = int(min(size * ratio if grows else size / ratio, 2**62) * _NUDGE)
        return {label: size for label in counts if label != model}
    if strategy in ("minority", "majority"):
        return {smallest if grows else largest: size}
    spared = {"all": [], "not minority": [smallest], "not majority": [largest], "auto": [model]}
    return {label: size for label in counts if label not in spared[strategy]}
