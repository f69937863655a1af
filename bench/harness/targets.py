"""The targets that a case can be held to."""

from dataclasses import dataclass, replace
from typing import Protocol

from bench.harness.records import Case, Verdict

FASTEST_PEER = "the fastest peer"
LIMIT = "the limit"
NAMESAKE = "its namesake"


class Target(Protocol):
    def judge(self, case: Case) -> Verdict: ...


@dataclass(frozen=True)
class Faster:
    """So many times a peer's speed; where that would beat the hardware, close to the limit."""

    times: float
    than: str = FASTEST_PEER

    def judge(self, case: Case) -> Verdict:
        target = f"{self.times:g}x {self.than}"
        ours, theirs, limit = (_seconds(case, name) for name in ("cuprep", self.than, LIMIT))
        if ours is None or theirs is None:
            return Verdict(target)
        met = theirs / ours >= self.times
        if not met and limit is not None and theirs / self.times < limit:
            verdict = Within(1.25, LIMIT).judge(case)
            return replace(verdict, target=f"{verdict.target}, which {target} would beat")
        return Verdict(target, f"{theirs / ours:.2f}x", met)


@dataclass(frozen=True)
class NoSlower:
    """What a drop-in owes its namesake, however close that is to the limit."""

    namesake: str

    def judge(self, case: Case) -> Verdict:
        target = f"no slower than {NAMESAKE}"
        ours, theirs = _seconds(case, "cuprep"), _seconds(case, self.namesake)
        if ours is None or theirs is None:
            return Verdict(target)
        return Verdict(target, f"{theirs / ours:.2f}x", ours <= theirs)


@dataclass(frozen=True)
class Within:
    """At most so many times another contender's time."""

    times: float
    of: str
    who: str = "cuprep"

    def judge(self, case: Case) -> Verdict:
        who = "" if self.who == "cuprep" else f"{self.who} "
        target = f"{who}within {self.times:.3g}x of {self.of}"
        ours, theirs = _seconds(case, self.who), _seconds(case, self.of)
        if ours is None or theirs is None:
            return Verdict(target)
        return Verdict(target, f"{ours / theirs:.2f}x", ours / theirs <= self.times)


@dataclass(frozen=True)
class Under:
    seconds: float

    def judge(self, case: Case) -> Verdict:
        target, ours = f"under {self.seconds:g} s", _seconds(case, "cuprep")
        if ours is None:
            return Verdict(target)
        return Verdict(target, f"{ours:.2g} s", ours < self.seconds)


@dataclass(frozen=True)
class Lean:
    """Extra memory of at most this share of the input."""

    share: float = 0.25

    def judge(self, case: Case) -> Verdict:
        target, extra = f"memory under {self.share:.0%} of the input", case.results[0].extra_bytes
        if extra is None:
            return Verdict(target)
        share = extra / case.input_bytes
        return Verdict(target, f"{share:.0%}", share <= self.share)


@dataclass(frozen=True)
class Peak:
    """The most memory of a whole process."""

    n_bytes: float

    def judge(self, case: Case) -> Verdict:
        peak = case.results[0].extra_bytes or 0
        return Verdict(
            f"under {self.n_bytes / 1e9:g} GB", f"{peak / 1e9:.2f} GB", peak < self.n_bytes
        )


def _seconds(case: Case, name: str) -> float | None:
    role = {FASTEST_PEER: "peer", LIMIT: "limit"}.get(name)
    named = [result for result in case.results if result.name == name or result.role == role]
    sound = [result.seconds for result in named if result.seconds and not result.failure]
    return min(sound, default=None)
