"""What a run measured, and its JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

Role = Literal["subject", "peer", "baseline", "limit"]


@dataclass
class Result:
    name: str
    role: Role
    seconds: float | None = None
    """None when the contender is not installed, or raised an error."""
    scaled: bool = False
    extra_bytes: int | None = None
    error: float | None = None
    remark: str = ""
    failure: str = ""


@dataclass
class Verdict:
    target: str
    measured: str = ""
    met: bool | None = None
    """None when a contender that the target needs gave no time."""


@dataclass
class Case:
    area: str
    work: str
    table: str
    input_bytes: int = 0
    results: list[Result] = field(default_factory=list)
    """cuprep's comes first."""
    verdicts: list[Verdict] = field(default_factory=list)
    variation: str = ""
    """Its column in the sweep."""


@dataclass
class Run:
    section: Literal["CPU", "GPU"]
    setup: dict[str, str]
    cases: list[Case] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")  # a run may be killed while it writes
        unfinished.write_text(json.dumps(asdict(self), indent=1))
        unfinished.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        run = json.loads(path.read_text())
        for case in run["cases"]:
            case["results"] = [Result(**result) for result in case["results"]]
            case["verdicts"] = [Verdict(**verdict) for verdict in case["verdicts"]]
        return cls(run["section"], run["setup"], [Case(**case) for case in run["cases"]])
