"""Rules for arguments, and the error that names a broken one."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from cuprep.messages import did_you_mean


@dataclass(frozen=True)
class Rule:
    holds: Callable[[Any], bool]
    wording: str
    options: tuple[str, ...] = ()

    def __or__(self, other: "Rule") -> "Rule":
        wording, options = f"{self.wording} or {other.wording}", self.options + other.options
        return Rule(lambda v: self.holds(v) or other.holds(v), wording, options)

    def check(self, name: str, value: Any) -> None:
        if not self.holds(value):
            hint = did_you_mean(value, self.options)
            raise ValueError(f"{name} must be {self.wording}, not {value!r}{hint}")


def _is(value: Any, kind: type) -> bool:
    return type(value) is int or (isinstance(value, kind) and not isinstance(value, bool))


def one_of(*options: str) -> Rule:
    return Rule(
        lambda v: isinstance(v, str) and v in options, " or ".join(map(repr, options)), options
    )


def integer(least: int) -> Rule:
    return Rule(lambda v: _is(v, Integral) and v >= least, f"an integer of at least {least}")


def number(is_valid: Callable[[float], bool], wording: str) -> Rule:
    return Rule(lambda v: _is(v, Real) and is_valid(v), f"a number {wording}")


def pair(is_valid: Callable[[float, float], bool], wording: str) -> Rule:
    def holds(value: object) -> bool:
        if not isinstance(value, tuple | list) or len(value) != 2:
            return False
        return all(isinstance(x, Real) for x in value) and is_valid(*map(float, value))

    return Rule(holds, f"two numbers (min, max) {wording}")


def instance(*kinds: type) -> Rule:
    return Rule(lambda v: isinstance(v, kinds), " or ".join(f"a {k.__name__}" for k in kinds))


NONE = Rule(lambda v: v is None, "None")
BOOLEAN = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
SEED = NONE | integer(0) | instance(np.random.RandomState, np.random.Generator)


def stream_keys(random_state: Seed, count: int) -> list[int]:
    """Keys for the `random` op. As in scikit-learn, None follows `np.random.seed`."""
    if not isinstance(random_state, int | np.integer):
        random_state = int.from_bytes((random_state or np.random).bytes(16))
    words = np.random.SeedSequence(int(random_state)).generate_state(count, np.uint64)
    return (words >> np.uint64(1)).tolist()
