"""Column labels as a fit stores them, and the check that a later table has the same."""

from collections.abc import Hashable, Sequence
from typing import cast

import numpy as np

from cuprep.data import Table

_AS_TEXT = "label as text"  # marks one, such as a timestamp, that a pickle could not hold


def shown(label: Hashable) -> Hashable:
    """Return a stored label as results show it."""
    return label[1] if isinstance(label, tuple) and label[:1] == (_AS_TEXT,) else label


def _plain(label: object) -> Hashable:
    """Return a label in a form that pickles without its library, and that equals itself."""
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    label = label.item() if isinstance(label, np.number | np.str_ | np.bool_) else label
    is_plain = label is None or (type(label) in (str, int, float, bool) and label == label)
    return cast(Hashable, label) if is_plain else (_AS_TEXT, str(label))


def plain_labels(table: Table) -> list[Hashable] | None:
    if table.names is None:
        return None
    return list(table.names if are_names(table.names) else map(_plain, table.names))


def are_names(labels: Sequence[Hashable] | None) -> bool:
    return labels is not None and set(map(type, labels)) <= {str}


def describe_change(fitted: list[Hashable], given: list[Hashable]) -> str:
    """Return the difference in scikit-learn's words, which its checks look for."""
    changes = {
        "Feature names unseen at fit time": set(given) - set(fitted),
        "Feature names seen at fit time, yet now missing": set(fitted) - set(given),
    }
    lines = ["The feature names should match those that were passed during fit."]
    for heading, labels in changes.items():
        if labels:
            shown = sorted(map(str, labels))
            lines += [f"{heading}:", *(f"- {label}" for label in shown[:5])]
            lines += ["- ..."] * (len(shown) > 5)
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
