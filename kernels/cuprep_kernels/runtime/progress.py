"""A progress bar, and a notice of compiling, that appear once work has lasted a while."""

import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from cuprep_kernels.runtime.running import running_op
from cuprep_kernels.runtime.settings import setting

if TYPE_CHECKING:
    from tqdm import tqdm

DELAY_SECONDS = 2.0
_COMPILING = (
    "cuprep is compiling kernels, which it keeps for later runs. "
    "`python -m cuprep warm` compiles the usual ones ahead."
)


class Progress:
    def __init__(self, total: int | None) -> None:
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
        elif time.monotonic() >= self._due and done != self._total and _is_wanted():
            from tqdm import tqdm

            running = running_op.get()
            self._bar = tqdm(
                desc=f"cuprep {running.name if running else ''}",
                total=self._total,
                initial=done,
                leave=False,
                bar_format="{l_bar}{bar}| {remaining} left" if self._total else "{desc} {n:,} rows",
            )


class _CompileNotice:
    """Says, once for a process, that compiling has taken long. Numba compiles one at a time."""

    def __init__(self) -> None:
        self._seconds_left, self._started = DELAY_SECONDS, 0.0
        self._timer: threading.Timer | None = None
        self._has_spoken = False

    def start(self) -> None:
        if self._timer is None and not self._has_spoken and _is_wanted():
            self._started = time.monotonic()
            self._timer = threading.Timer(self._seconds_left, self._speak)
            self._timer.daemon = True
            with suppress(RuntimeError):  # the system has no thread to give
                self._timer.start()

    def stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
            self._seconds_left -= time.monotonic() - self._started

    def _speak(self) -> None:
        self._has_spoken = True
        print(_COMPILING, file=sys.stderr, flush=True)


compiling = _CompileNotice()


def _is_wanted() -> bool:
    if setting("progress") != "auto":
        return bool(setting("progress"))
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
