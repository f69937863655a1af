"""Keeps compiled kernels on disk, in place of Numba's own cache files.

Numba checks only the file that defines a kernel, so it misses a change to a helper or a constant
in another. It also trusts whatever it reads, and raises an error where it cannot write.
"""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numba
from numba.core.dispatcher import Dispatcher
from numba.core.serialize import dumps

from cuprep_kernels.runtime.cache_files import SOURCES, hash_sources

_CHECKSUM_BYTES = 32


def _checksum(contents: bytes) -> bytes:
    """Return a hash that also differs for another release of Numba."""
    return hashlib.sha256(numba.__version__.encode() + contents).digest()


class _Entries:
    """Holds one kernel's compiled forms, with the methods of Numba's `IndexDataCacheFile`.

    Each form has a file of its own and there is no index, so processes can write side by side.
    """

    def __init__(self, folder: Path, kernel_name: str) -> None:
        self._folder, self._name = folder, kernel_name

    def _path(self, key: tuple) -> Path:
        # Numba's key leaves out these two settings, which make a kernel slow.
        form = repr((key, bool(numba.config.BOUNDSCHECK), int(numba.config.OPT)))
        digest = hashlib.sha256(form.encode()).hexdigest()[:16]
        return self._folder / f"{self._name}.{digest}.{SOURCES}.nbc"

    def load(self, key: tuple) -> object | None:
        """Return what was saved, or None if the file is damaged or holds another form."""
        stored = self._path(key).read_bytes()
        checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(contents):
            return None
        saved_key, compiled = pickle.loads(contents)
        return compiled if saved_key == key else None

    def save(self, key: tuple, compiled: object) -> None:
        if hash_sources() != SOURCES:  # after an upgrade, this process may run parts of both
            return
        self._delete_stale_files()
        path, contents = self._path(key), dumps((key, compiled))
        unfinished = path.with_name(f"{uuid4().hex}.{SOURCES}.nbc")
        try:
            unfinished.write_bytes(_checksum(contents) + contents)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._name}.*.nbc"):
            path.unlink(missing_ok=True)

    def _delete_stale_files(self) -> None:
        """Delete the files of other versions of the sources.

        Numba gives each folder of sources its own, so all files here are of this install.
        """
        for path in self._folder.glob("*.nb[ci]"):
            if not path.name.endswith(f".{SOURCES}.nbc"):
                with suppress(OSError):
                    path.unlink()


def cached(kernel: Dispatcher) -> Dispatcher:
    """Make a CPU or CUDA kernel keep its compiled forms. Any that cannot be read is compiled."""
    if SOURCES is None:
        return kernel
    try:
        kernel.enable_caching()
    except RuntimeError:  # no folder can be written to
        return kernel
    cache = vars(kernel)["_cache"]
    cache._cache_file = _Entries(Path(cache.cache_path), cache._impl.filename_base)
    cache._guard_against_spurious_io_errors = lambda: suppress(OSError)
    return kernel
