"""Next steps, as code that runs in order on the table `X`, and on `y` if that was given apart."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from cuprep.reporting.findings import Findings

_WIDTH = 88
_UNBALANCED = 3  # the largest class over the smallest
_ADVICE_ONLY = ("kept as text", "case kept")
_WITHOUT = {"pandas": "X.drop(columns=[{}])", "pyarrow": "X.drop_columns([{}])"}


class Step(NamedTuple):
    reason: str
    code: str


def suggest(found: Findings) -> list[Step]:
    steps = [*_cleaning(found), *_rows(found), *_columns(found), *_modelling(found)]
    return [steps[0]._replace(code=f"import cuprep\n\n{steps[0].code}"), *steps[1:]]


def _cleaning(found: Findings) -> Iterator[Step]:
    if found.is_renamed:
        yield Step(
            "Give each column a name of its own.", _call("X = X.set_axis", found.labels, axis=1)
        )
    has_changes = any(each["change"] not in _ADVICE_ONLY for each in found.changes)
    if has_changes or found.arguments or found.library == "list":
        cleaner = _call("cleaner = cuprep.ValueCleaner", **found.arguments)
        yield Step(
            "Clean the values, as this report did.", f"{cleaner}\nX = cleaner.fit_transform(X)"
        )


def _rows(found: Findings) -> Iterator[Step]:
    is_apart = found.target is not None and found.target_position is None
    if found.target and not is_apart and 0 < found.target.missing < found.n_rows:
        yield Step(
            "Drop the rows that have no target.",
            _call("X = cuprep.drop_missing", _Code("X"), subset=[found.target.label]),
        )
    if found.duplicates and not found.nested:  # rows may differ in cells that were not compared
        yield Step(
            "Drop repeated rows, unless each is an observation of its own.",
            "X, y = cuprep.drop_duplicates(X, y=y)"
            if is_apart
            else "X = cuprep.drop_duplicates(X)",
        )


def _columns(found: Findings) -> Iterator[Step]:
    columns = [x for j, x in found.columns.items() if j != found.target_position and not x.fault]
    if outlying := [column.label for column in columns if column.outliers]:
        remover = _call("remover = cuprep.OutlierRemover", "iqr", columns=outlying)
        yield Step(
            "Compare the table with one that has no outliers. Far values are often real.",
            f"{remover}\ninliers, _ = remover.fit_resample(X)",
        )
    fillable = [x for x in columns if x.kind in ("number", "category", "date")]
    if with_gaps := [column.label for column in fillable if column.missing]:
        imputer = _call("imputer = cuprep.SimpleImputer", strategy="auto", columns=with_gaps)
        yield Step(
            "For a table that people will read, fill the gaps with typical values.",
            f"{imputer}\nfilled = imputer.fit_transform(X)",
        )


def _modelling(found: Findings) -> Iterator[Step]:
    if found.target_position is not None:
        yield Step("Set the target apart.", _split(found, found.target_position))
    yield Step(
        "Fill, encode and scale the columns for a model. Fit on the training rows only.",
        "auto = cuprep.AutoPreprocessor()\nfeatures = auto.fit_transform(X)\nprint(auto.explain())",
    )
    if is_unbalanced(found) and found.target:
        if found.target_position is not None or not found.target.missing:
            yield Step(
                "Balance the classes, in the training rows only.",
                "sampler = cuprep.RandomOverSampler(random_state=0)\n"
                "features, y = sampler.fit_resample(features, y)",
            )


def is_unbalanced(found: Findings) -> bool:
    return bool(found.classes) and found.classes[0][1] >= _UNBALANCED * found.classes[-1][1]


def _split(found: Findings, position: int) -> str:
    if found.library in ("numpy", "list"):
        others = f"[j for j in range(X.shape[1]) if j != {position}]"
        return f"y = X[:, {position}]\nX = X[:, {others}]"
    label = repr(found.labels[position])
    return f"y = X[{label}]\nX = {_WITHOUT.get(found.library, 'X.drop([{}])').format(label)}"


class _Code(str):
    """Source, where other text is a value."""


def _call(start: str, *arguments: Any, **options: Any) -> str:
    parts = [*map(_literal, arguments), *(f"{k}={_literal(v)}" for k, v in options.items())]
    line = f"{start}({', '.join(parts)})"
    return (
        line
        if len(line) <= _WIDTH
        else "\n    ".join([f"{start}(", *(f"{x}," for x in parts)]) + "\n)"
    )


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, float) and math.isinf(value):
        return f"float('{value}')"
    return value if isinstance(value, _Code) else repr(value)
