"""Next steps, as code that runs in order on the table `X`, and on `y` if that was given apart."""

import math
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from cuprep.data.code_templates import RENAME
from cuprep.reporting.columns import DESCRIPTIVE
from cuprep.reporting.findings import Findings
from cuprep.reporting.markup import counted

_WIDTH = 88
_ADVICE_ONLY = ("kept as text", "case kept")


class Step(NamedTuple):
    reason: str
    code: str


def suggest(found: Findings) -> list[Step]:
    steps = [*_cleaning(found), *_rows(found), *_columns(found), *_modelling(found)]
    return [x._replace(code=f"import cuprep\n\n{x.code}") for x in steps[:1]] + steps[1:]


def _cleaning(found: Findings) -> Iterator[Step]:
    collect = found.templates.collect
    if found.is_sample:
        pair, given = ("X, y", ", y=y") if found.is_target_apart else ("X", "")
        draw = f"{pair} = cuprep.sample(X, {found.n_rows}{given}, random_state=0)"
        if collect == ".compute()":  # only Dask's sample is lazy
            draw += "\nX = X.compute()"
        yield Step("Draw the rows that this report describes.", draw)
        collect = ""
    if found.is_renamed:
        yield Step("Give each column a name of its own.", _call(RENAME, found.labels, axis=1))
    has_changes = any(each["change"] not in _ADVICE_ONLY for each in found.changes)
    if has_changes or found.arguments or found.templates.is_list or collect:
        cleaner = _call("cleaner = cuprep.ValueCleaner", **found.arguments)
        yield Step(
            "Clean the values, as this report did.",
            f"{cleaner}\nX = cleaner.fit_transform(X){collect}",
        )


def _rows(found: Findings) -> Iterator[Step]:
    if found.copies:  # first, since it may go by position
        yield _without_copies(found)
    if found.target and not found.is_target_apart and 0 < found.target.missing < found.n_rows:
        yield Step(
            "Drop the rows that have no target.",
            _call("X = cuprep.drop_missing", _Code("X"), subset=[found.target.label]),
        )


def _without_copies(found: Findings) -> Step:
    reason = f"Drop {counted(found.n_copies, 'repeated row')} that chance does not explain."
    if found.n_copies == found.duplicates:
        is_apart = found.is_target_apart
        call = (
            "X, y = cuprep.drop_duplicates(X, y=y)" if is_apart else "X = cuprep.drop_duplicates(X)"
        )
        return Step(reason, call)
    runs = ", ".join(f"{x.start}:{x.stop}" if len(x) > 1 else str(x.start) for x in found.copies)
    lines = [
        "import numpy as np\n",
        f"kept = np.ones({found.n_rows}, bool)",
        textwrap.fill(f"kept[np.r_[{runs}]] = False", _WIDTH, subsequent_indent="    "),
        found.templates.keep_rows("kept"),
    ]
    if found.is_target_apart:
        lines.append("y = np.asarray(y)[kept]")
    return Step(f"{reason} The other repeats may be observations of their own.", "\n".join(lines))


def _columns(found: Findings) -> Iterator[Step]:
    columns = [x for j, x in found.columns.items() if j != found.target_position and not x.fault]
    if outlying := [x.label for x in columns if x.outliers and not x.is_peaked]:
        remover = _call("remover = cuprep.OutlierRemover", "iqr", columns=outlying)
        yield Step(
            "Compare the table with one that lacks these outliers. Far values are often real.",
            f"{remover}\ninliers, _ = remover.fit_resample(X)",
        )
    fillable = [x for x in columns if x.kind in DESCRIPTIVE]
    if incomplete := [column.label for column in fillable if column.missing]:
        imputer = _call("imputer = cuprep.SimpleImputer", strategy="auto", columns=incomplete)
        yield Step(
            "For a table that people will read, fill the gaps with typical values.",
            f"{imputer}\nfilled = imputer.fit_transform(X)",
        )


def _modelling(found: Findings) -> Iterator[Step]:
    position = found.target_position
    columns = {j: column for j, column in found.columns.items() if j != position}
    if not any(x.kind in (*DESCRIPTIVE, "text") and not x.fault for x in columns.values()):
        return
    labels = found.labels
    if position is not None:
        yield Step("Set the target apart.", found.templates.split_off(labels[position]))
        if found.templates.goes_by_position:  # later columns have moved up
            labels = [j - (j > position) for j in range(len(labels))]
    kinds = dict.fromkeys(found.refusals, "category") | dict.fromkeys(found.nested, "drop")
    kinds |= {j: "drop" for j, column in columns.items() if column.fault}
    overrides = {labels[j]: kind for j, kind in kinds.items() if j != position}
    auto = _call("auto = cuprep.AutoPreprocessor", *([overrides] if overrides else []))
    yield Step(
        "Fill, encode and scale the columns for a model. Fit on the training rows only.",
        f"{auto}\nfeatures = auto.fit_transform(X)\nprint(auto.explain())",
    )
    if found.is_unbalanced and not found.is_target_untidy:
        yield Step(
            "Balance the classes, in the training rows only.",
            "sampler = cuprep.RandomOverSampler(random_state=0)\n"
            "features, y = sampler.fit_resample(features, y)",
        )


class _Code(str):
    """Text that `_call` writes as source code, and not as a string."""


def _call(start: str, *arguments: object, **options: object) -> str:
    parts = [*map(_literal, arguments), *(f"{k}={_literal(v)}" for k, v in options.items())]
    line = f"{start}({', '.join(parts)})"
    if len(line) <= _WIDTH:
        return line
    return "\n    ".join([f"{start}(", *(f"{x}," for x in parts)]) + "\n)"


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, float) and math.isinf(value):
        return f"float('{value}')"
    return value if isinstance(value, _Code) else repr(value)
