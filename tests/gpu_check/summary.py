"""The page that says what a stage has found so far."""

from collections import Counter
from dataclasses import dataclass

from tests.gpu_check.journal import FAILURES, OUTCOMES

_MOST_DETAILS = 100


@dataclass(frozen=True)
class Summary:
    outcomes: list  # of all the jobs' tests, each with its job's log
    jobs_left: list
    is_stale: bool

    @classmethod
    def of(cls, runner, jobs):
        outcomes, versions = [], set()
        for job in jobs:
            journal = runner.journal(job)
            outcomes += [(entry, runner.log(job)) for entry in journal.outcomes().values()]
            versions |= {entry.detail for entry in journal.entries() if entry.event == "launched"}
        left = [job.name for job in jobs if not runner.has_ended(job)]
        return cls(outcomes, left, bool(versions - {runner.sources}))

    @property
    def counts(self):
        return Counter(entry.event for entry, _ in self.outcomes)

    @property
    def failures(self):
        return [(entry, log) for entry, log in self.outcomes if entry.event in FAILURES]

    def headlines(self):
        counts = self.counts
        lines = [", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES) + "."]
        if self.jobs_left:
            lines.append(f"Unfinished jobs: {len(self.jobs_left)}. Run the stage again to resume.")
        elif not counts["passed"] and not self.failures:
            lines.append("Nothing was checked.")
        if self.is_stale:
            lines.append("Some results are of other sources. `--fresh` discards them all.")
        return lines

    def details(self):
        lines = []
        for number, (entry, log) in enumerate(self.failures):
            lines += [f"## {entry.event}: {entry.name}", f"Its job's output is in `{log}`."]
            if number < _MOST_DETAILS:
                lines.append(f"```text\n{entry.detail}\n```")
        if self.jobs_left:
            lines += ["## Unfinished", ", ".join(self.jobs_left)]
        return lines
