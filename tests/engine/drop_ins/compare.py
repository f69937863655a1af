"""Compare a drop-in with its namesake: every argument, fitted attribute and public method.

A difference is named "<attribute or method>: <aspect>", as in "mean_: dtype". The aspects are
presence, refusal (only one of the two raises), type, labels, shape, dtype and value.
"""

import inspect
import itertools
import re
import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

# Inherited from scikit-learn by both, and held to its own checks elsewhere.
PLUMBING = re.compile(r"[gs]et_params|get_metadata_routing|set_\w+_request|set_output")
ON_NEW_ROWS = "transform predict predict_proba predict_log_proba decision_function score_samples"


class Data(NamedTuple):
    X: Any
    y: Any = None
    new: Any = None  # rows for a fitted estimator; X if there are none


class Case(NamedTuple):
    arguments: dict[str, Any]  # all of them, with the defaults
    data: str


class Known(NamedTuple):
    pattern: str  # a regular expression for the whole name of a difference
    reason: str
    when: Callable[[Case], bool] = lambda case: True


def _new(data):
    return data.X if data.new is None else data.new


def _on_new_rows(method):
    return lambda fitted, data: getattr(fitted, method)(_new(data))


def _refitting(method):
    return lambda fitted, data: getattr(deepcopy(fitted), method)(data.X, data.y)


# How to call each method. A result that is an estimator is compared by its fitted attributes.
CALLS = {
    **{name: _on_new_rows(name) for name in ON_NEW_ROWS.split()},
    **{name: _refitting(name) for name in ("fit_transform", "fit_predict", "fit_resample")},
    "partial_fit": lambda fitted, data: deepcopy(fitted).partial_fit(_new(data), data.y),
    "inverse_transform": lambda fitted, data: fitted.inverse_transform(
        fitted.transform(_new(data))
    ),
    "score": lambda fitted, data: fitted.score(data.X, data.y),
    **{
        name: lambda fitted, data, name=name: getattr(fitted, name)()
        for name in ("get_feature_names_out", "get_covariance", "get_precision")
    },
}


@dataclass
class DropIn:
    ours: type
    namesake: type
    values: dict[str, list]  # for each argument; each is tried alone
    crossed: list[tuple[str, ...]] = field(default_factory=list)  # tried in every combination
    base: dict[str, Any] = field(default_factory=dict)  # arguments wherever no other is tried
    known: list[Known] = field(default_factory=list)
    calls: dict[str, Callable] = field(default_factory=dict)  # besides, or in place of, CALLS
    prepare: Callable = lambda namesake, data: namesake  # such as `set_output` for frames
    rtol: float = 1e-7  # 1e-4 at the least where either result is float32

    def settings(self):
        for names in [(), *((name,) for name in self.values), *self.crossed]:
            for chosen in itertools.product(*(self.values[name] for name in names)):
                yield {**self.base, **dict(zip(names, chosen, strict=True))}

    def check_coverage(self):
        """Every argument is taken, with the same default, and tried with each listed option."""
        ours, theirs = (inspect.signature(kind).parameters for kind in (self.ours, self.namesake))
        for position, (name, parameter) in enumerate(theirs.items()):
            assert name in self.values, f"no values for {name}"
            assert name in ours, f"{name} is not taken"
            if parameter.kind is not parameter.KEYWORD_ONLY:
                assert list(ours).index(name) == position, f"{name} is in another position"
            if repr(ours[name].default) != repr(parameter.default):
                assert self._reasons(f"{name}: default", None), f"{name} has another default"
            rules = getattr(self.namesake, "_parameter_constraints", {}).get(name, [])
            options = {o for rule in rules for o in getattr(rule, "options", ()) if type(o) is str}
            untried = options - {value for value in self.values[name] if isinstance(value, str)}
            assert not untried, f"{name} is not tried with {untried}"

    def check(self, tables):
        """Fail on a difference that is not known; give the known ones that were met."""
        met, unknown, n_fitted = set(), [], 0
        for (label, data), arguments in itertools.product(tables.items(), self.settings()):
            case = Case({**self.namesake().get_params(deep=False), **arguments}, label)
            found, fitted = self.differences(arguments, data)
            n_fitted += fitted
            for name, detail in found.items():
                met.update(reasons := self._reasons(name, case))
                if not reasons:
                    unknown.append(f"{name} on {label} with {arguments}: {detail}"[:400])
        assert not unknown, f"{len(unknown)} differences:\n" + "\n".join(unknown[:30])
        assert n_fitted, "no case was fitted by both"
        return met

    def check_all(self, tables):
        """As `check`, and fail if an argument is left out or a known difference is gone."""
        self.check_coverage()
        met = self.check(tables)
        gone = [k.pattern for k in self.known if k not in met and "default" not in k.pattern]
        assert not gone, f"no longer differences: {gone}"

    def differences(self, arguments, data):
        """What differs, with a description of each; and whether both could be fitted."""
        ours = self.ours(**deepcopy(arguments))
        theirs = self.prepare(self.namesake(**deepcopy(arguments)), data)
        fits = [_outcome(lambda e, d: e.fit(d.X, d.y), each, data) for each in (ours, theirs)]
        if any(isinstance(fit, Exception) for fit in fits):
            return dict(self._compare("fit", *fits)), False
        found = dict(self._compare_fits("", ours, theirs))
        for name in _public(theirs):
            if (
                name == "fit"
                or PLUMBING.fullmatch(name)
                or not inspect.ismethod(getattr(theirs, name))
            ):
                continue
            if hasattr(ours, name):
                call = {**CALLS, **self.calls}[name]  # a KeyError: say how to call this method
                found.update(
                    self._compare(name, *(_outcome(call, e, data) for e in (ours, theirs)))
                )
            else:
                found[f"{name}: presence"] = "we lack it"
        return found, True

    def _reasons(self, name, case):
        matching = [known for known in self.known if re.fullmatch(known.pattern, name)]
        return [known for known in matching if case is None or known.when(case)]

    def _compare_fits(self, prefix, ours, theirs):
        for name in _public(theirs):
            if name.endswith("_") and hasattr(ours, name):
                yield from self._compare(prefix + name, getattr(ours, name), getattr(theirs, name))
            elif name.endswith("_"):
                yield f"{prefix}{name}: presence", "we lack it"

    def _compare(self, name, a, b):
        if isinstance(a, Exception) or isinstance(b, Exception):
            refuses = isinstance(a, ValueError | TypeError) and isinstance(b, Exception)
            if not (refuses or type(a) is type(b) is NotImplementedError):
                yield f"{name}: refusal", f"{a!r:.150} != {b!r:.150}"
        elif _kind(a) != _kind(b):
            yield f"{name}: type", f"{_kind(a)} != {_kind(b)}"
        elif isinstance(b, BaseEstimator):
            yield from self._compare_fits(f"{name}.", a, b)
        elif isinstance(b, dict):
            yield from self._compare(name, sorted(a.items()), sorted(b.items()))
        elif isinstance(b, list | tuple) or _is_ragged(b):
            if len(a) != len(b):
                yield f"{name}: shape", f"{len(a)} != {len(b)}"
            else:
                for pair in zip(a, b, strict=True):
                    yield from self._compare(name, *pair)
        else:
            yield from ((f"{name}: {aspect}", text) for aspect, text in self._cells(a, b))

    def _cells(self, a, b):
        if isinstance(b, pd.DataFrame) and list(a.columns) != list(b.columns):
            yield "labels", f"{list(a.columns)} != {list(b.columns)}"
        is_number = np.isscalar(b)
        a, b = (x.toarray() if sparse.issparse(x) else np.asarray(x) for x in (a, b))
        if a.dtype != b.dtype and not is_number:
            yield "dtype", f"{a.dtype} != {b.dtype}"
        if a.shape != b.shape:
            yield "shape", f"{a.shape} != {b.shape}"
            return
        rtol = max(self.rtol, 1e-4) if np.float32 in (a.dtype, b.dtype) else self.rtol
        gaps, same = np.asarray(pd.isna(b)), np.array_equal(pd.isna(a), pd.isna(b))
        if same and a.dtype.kind in "fiub" and b.dtype.kind in "fiub":
            same = np.allclose(a[~gaps], b[~gaps], rtol=rtol, atol=rtol)
        elif same:
            same = all(map(_is_same_cell, a[~gaps].tolist(), b[~gaps].tolist()))
        if not same:
            yield "value", f"{a.tolist()!s:.150} != {b.tolist()!s:.150}"


def _is_same_cell(a, b):
    return a == b or (isinstance(a, float) and isinstance(b, float) and np.isclose(a, b))


def _is_ragged(x):
    return isinstance(x, np.ndarray) and x.size and isinstance(x.flat[0], np.ndarray)


def _kind(x):
    return np.asarray(x).dtype.kind.replace("u", "i") if np.isscalar(x) else type(x).__name__


def _public(estimator):
    with warnings.catch_warnings(action="ignore"):
        return [name for name in dir(estimator) if name[0] != "_" and hasattr(estimator, name)]


def _outcome(call, estimator, data):
    """The result or the error. The data is a copy, since a namesake may write to it."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return call(estimator, deepcopy(data))
        except Exception as error:
            return error
