"""Which files of the kernel cache belong to the sources that this process has loaded."""

import functools
import hashlib
import os
from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def hash_sources() -> str | None:
    """Return a hash of all the package's sources, or None if they are not files, as in a zip."""
    digest, paths = hashlib.sha256(), sorted(_PACKAGE.rglob("*.py"))
    for path in paths:
        with suppress(OSError):  # an editor's lock file is a link that leads nowhere
            digest.update(path.read_bytes() + b"\0")
    return digest.hexdigest()[:16] if paths else None


# It is taken on import, because it must describe the code that this process has loaded.
SOURCES = hash_sources()


@functools.cache
def holds_kernels_of(name: str) -> bool:
    """Return whether the cache has CPU kernels of an op, in one of the folders that Numba uses."""
    files = f"cpu*.{SOURCES}.nbc"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return any(Path(chosen).glob(f"{name}_*/{files}"))
    of_user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba")
    beside_sources = _PACKAGE.glob(f"{name}/__pycache__/{files}")
    return any(beside_sources) or any(of_user.glob(f"{name}_*/{files}"))
