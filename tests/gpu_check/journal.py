"""A job's record, with a line for each event. It outlasts any process, so a job can resume."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

FAILURES = ("failed", "crashed", "hung")
OUTCOMES = ("passed", "skipped", *FAILURES)


@dataclass(frozen=True)
class Entry:
    """`event` is a test's "started" or outcome, a process's "launched" or "exited", or "ended"."""

    event: str
    name: str
    detail: str = ""
    properties: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Journal:
    path: Path

    def add(self, *entries):
        # The line break comes first, to close a line that a dying process left unfinished.
        with self.path.open("a") as file:
            file.writelines(f"\n{json.dumps(asdict(entry))}" for entry in entries)

    def entries(self):
        found = []
        for line in self.path.read_text().splitlines() if self.size() else ():
            with suppress(json.JSONDecodeError):
                found.append(Entry(**json.loads(line)))
        return found

    def size(self):
        return self.path.stat().st_size if self.path.exists() else 0

    def outcomes(self):
        """The latest of each name."""
        return {entry.name: entry for entry in self.entries() if entry.event in OUTCOMES}

    def failures(self):
        return [entry for entry in self.outcomes().values() if entry.event in FAILURES]

    def clear(self):
        self.path.unlink(missing_ok=True)

    def forget_failures(self):
        if self.failures():
            kept = [entry for entry in self.entries() if entry.event not in (*FAILURES, "ended")]
            self.clear()
            self.add(*kept)
