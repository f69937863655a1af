"""A subclass of a namesake, whose methods run on cuprep's drop-in, its *twin*, where they can."""

import copy
import functools
import inspect
from abc import ABCMeta
from collections.abc import Callable
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

import cuprep
from cuprep.base.estimator import Estimator
from cuprep.base.outputs import chosen_library
from cuprep.data import as_table
from cuprep.data.output import as_one_array
from cuprep.data.types import Container
from cuprep_kernels.runtime.dispatch import traced_as

_FITS = "fit", "fit_predict", "fit_resample", "fit_transform"
_KEEP_FRAMES = "fit_resample", "fit_transform", "transform"  # as the caller has asked


def _is_fitted_name(name: str) -> bool:
    return name == "in_danger_indices" or (name.endswith("_") and not name.startswith("_"))


class _SameAsOriginal(ABCMeta):
    """Makes an original, such as one from before the swap, pass a check for the swapped class."""

    def __instancecheck__(cls, value: object) -> bool:
        return cls.__subclasscheck__(type(value))

    def __subclasscheck__(cls, other: type) -> bool:
        return vars(cls).get("_original", cls) in other.__mro__


class Proxy(BaseEstimator, metaclass=_SameAsOriginal):
    """It holds the arguments and the public fitted attributes, which the twin is kept up with."""

    _original: ClassVar[type]
    get_params: Callable[..., dict[str, object]]
    _validate_params: Callable[[], None]
    _twin: Estimator | None = None  # if it made the present fit

    def _call(self, name: str, *arguments: object, **options: object) -> object:
        """Run a method on the twin. If that refuses, the original has the last word."""
        starts = name in _FITS or (name == "partial_fit" and not self._fitted_attributes())
        refusal = None
        if (starts or self._twin is not None) and self._suits_twin(arguments, options):
            try:
                return self._on_twin(name, starts, arguments, options)
            except Exception as error:
                refusal = error
        if name in _FITS:
            self._forget_fit()
        try:
            return self._on_original(name, arguments, options)
        except (AttributeError, NotFittedError):  # for a private part of its own fit
            if refusal is None or self._twin is None:
                raise
            raise refusal from None

    def _suits_twin(self, arguments: tuple, options: dict[str, object]) -> bool:
        """Return False where the twin would run, but not do what the caller's code expects."""
        own = self.__dict__
        is_in_place = False in (own.get("copy"), options.get("copy"))
        is_extended = "_original" not in vars(type(self)) or own.get("_skl_callbacks")
        is_half = any(getattr(X, "dtype", None) == "float16" for X in arguments[:1])
        fills_by_type = own.get("strategy") == "constant" and own.get("fill_value") is None
        return not (is_in_place or is_extended or (self._twin is None and is_half) or fills_by_type)

    def _on_twin(self, name: str, starts: bool, arguments: tuple, options: dict) -> object:
        if starts:
            self._validate_params()
        twin: Any = getattr(cuprep, self._original.__name__)() if starts else copy.copy(self._twin)
        given, defaults = self.get_params(deep=False), _defaults(self._original)
        for key in given.keys() - twin.get_params(deep=False).keys():
            if (value := given.pop(key)) is not defaults[key] and value != defaults[key]:
                raise NotImplementedError(f"cuprep's {type(twin).__name__} has no {key}")
        for key, value in (given if starts else given | self._fitted_attributes()).items():
            if vars(twin).get(key, twin) is not value:
                setattr(twin, key, value)
        if hasattr(twin, "set_output"):
            twin.set_output(transform=(chosen_library(self) or "numpy").replace("numpy", "default"))
        result = getattr(twin, name)(*arguments, **options)
        if starts or name == "partial_fit":
            self._forget_fit()
            self.__dict__.update({k: v for k, v in vars(twin).items() if _is_fitted_name(k)})
            self._twin = twin
        if result is twin:
            return self
        if self._averages() and name in _KEEP_FRAMES and result.shape[1]:
            return _as_floats(result)
        return (
            as_one_array(result).copy()
            if hasattr(result, "columns") and name not in _KEEP_FRAMES
            else result
        )

    def _averages(self) -> bool:
        """Whether it is an imputer whose original gives floats, where the twin keeps integers."""
        is_imputer = self._original.__name__.endswith("Imputer")
        return is_imputer and vars(self).get("strategy") not in ("most_frequent", "constant")

    def _on_original(self, name: str, arguments: tuple, options: dict) -> object:
        """A user's subclass keeps its overrides, which the original's methods may call."""
        original = self._original
        target = self._as_original() if "_original" in vars(type(self)) else self
        with traced_as(f"{original.__name__}.{name}", original.__module__.partition(".")[0]):
            result = getattr(original, name)(target, *arguments, **options)
        if name == "partial_fit":
            self.__dict__.pop("_twin", None)
        return self if result is target else result

    def _as_original(self) -> BaseEstimator:
        """Return an instance of the original that shares this one's state."""
        original: BaseEstimator = object.__new__(self._original)
        original.__dict__ = self.__dict__
        return original

    def _fitted_attributes(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if _is_fitted_name(name)}

    def _forget_fit(self) -> None:
        for name in [*self._fitted_attributes(), "_twin"]:
            self.__dict__.pop(name, None)

    def __getattr__(self, name: str) -> object:
        """Give the fitted attributes that the twin makes on demand."""
        if _is_fitted_name(name) and self._twin is not None:
            return getattr(self._twin, name)
        return object.__getattribute__(self, name)


def _as_floats(result: Container) -> Container:
    if all(map((table := as_table(result)).is_float, range(table.n_columns))):
        return result
    return result.astype(float) if hasattr(result, "astype") else result.cast(float)


@functools.cache
def _defaults(estimator: Callable[..., object]) -> dict[str, object]:
    return {name: each.default for name, each in inspect.signature(estimator).parameters.items()}


def _method(original: type, name: str) -> Callable[..., Any]:
    @functools.wraps(getattr(original, name))
    def method(self: Proxy, *arguments: object, **options: object) -> object:
        return self._call(name, *arguments, **options)

    if inspect.isfunction(inspect.getattr_static(original, name)):
        return method
    return available_if(lambda self: getattr(self._as_original(), name))(method)


def proxy_class(original: type) -> type:
    """Return the accelerated subclass of a namesake."""
    twin, members = getattr(cuprep, original.__name__), {}
    for name in set(dir(original)) & set(dir(twin)) - set(dir(BaseEstimator)):
        if not name.startswith(("_", "set_")) and inspect.isfunction(getattr(original, name)):
            members[name] = _method(original, name)
    own = {"_original": original, "__module__": "cuprep.accelerated", "__doc__": original.__doc__}
    return _SameAsOriginal(original.__name__, (original, Proxy), members | own)
