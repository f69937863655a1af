"""Each public name's call, reference and peers. Every module lists its names in `SUBJECTS`."""

import importlib
import pkgutil

from bench.harness.subjects import Subject


def subjects() -> dict[str, Subject]:
    modules = (
        importlib.import_module(f".{m.name}", __name__) for m in pkgutil.iter_modules(__path__)
    )
    return {subject.name: subject for module in modules for subject in module.SUBJECTS}
