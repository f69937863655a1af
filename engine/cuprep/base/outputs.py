"""`set_output`, which also takes the libraries whose arrays lie on a GPU."""

from collections.abc import Callable
from typing import Self

import sklearn

from cuprep.data.on_card import GPU_LIBRARIES, held, in_gpu_library
from cuprep.data.sources import Source
from cuprep.data.types import Container

_GPU = "gpu"  # a key beside scikit-learn's own, which it copies in `clone` and never reads


def _choices(estimator: object) -> dict[str, str]:
    return getattr(estimator, "_sklearn_output_config", {})


def gpu_library(estimator: object) -> str | None:
    """Return the library on the GPU that `set_output` asks for, if any."""
    return _choices(estimator).get(_GPU)


def chosen_library(estimator: object) -> str | None:
    """Return the library on the host that `set_output` or scikit-learn's settings ask for."""
    if gpu_library(estimator):
        return None
    chosen = _choices(estimator).get("transform")
    if chosen == "default":
        return "numpy"
    chosen = chosen or sklearn.get_config()["transform_output"]
    return None if chosen == "default" else chosen


def choose_output(estimator: object, library: str | None) -> None:
    """Note an estimator's own choice, and not that of any step inside it."""
    if library in GPU_LIBRARIES:
        vars(estimator)["_sklearn_output_config"] = {"transform": "default", _GPU: library}
    elif library is not None:
        vars(estimator)["_sklearn_output_config"] = {"transform": library}


def where_chosen(step: object, method: Callable[[Container], Container], X: Container) -> Container:
    """Return a transformer's result, on the GPU if `set_output` asks for it there."""
    if (library := gpu_library(step)) is None:
        return method(X)
    is_as_given = isinstance(X, Source) or not getattr(step, "_reads_on_card", False)
    return in_gpu_library([method(X if is_as_given else held(X))], library)


class SetsOutput:
    """Gives a transformer `set_output`. Put it before scikit-learn's mixin."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of `transform`'s and `fit_transform`'s results.

        Parameters
        ----------
        transform : {"default", "pandas", "polars", "cupy", "torch"}, optional
            "default" is an array. "cupy" and "torch" are a dense array of numbers on the GPU,
            wherever the input lay. None changes nothing.
        """
        choose_output(self, transform)
        return self
