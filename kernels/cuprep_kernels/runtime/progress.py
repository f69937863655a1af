"""A progress bar that appears only once work has lasted a while."""

import sys
import time
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

from cuprep_kernels.runtime.settings import setting

if TYPE_CHECKING:
    from tqdm import tqdm

DELAY_SECONDS = 2.0

running_op: ContextVar[str | None] = ContextVar("cuprep op", default=None)


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._due = time.monotonic() + DELAY_SECONDS
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def reach(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif time.monotonic() >= self._due and done < self._total and _is_wanted():
            from tqdm import tqdm

            self._bar = tqdm(
                desc=f"cuprep {running_op.get() or ''}",
                total=self._total,
                initial=done,
                leave=False,
                bar_format="{l_bar}{bar}| {remaining} left",
            )


def _is_wanted() -> bool:
    if setting("progress") != "auto":
        return bool(setting("progress"))
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
