"""Names for the result's columns that LightGBM and XGBoost take."""

import re
from collections.abc import Iterable

_REFUSED = re.compile(r'\s*(?:[,:"\[\]{}\x00-\x1f\x7f\ud800-\udfff]\s*)+')


def usable_names(wanted: Iterable[str]) -> list[str]:
    """Return names that all differ, even where spaces become underscores, as in LightGBM."""
    names: dict[str, str] = {}
    copies: dict[str, int] = {}
    for each in wanted:
        name = first = _REFUSED.sub("_", each).replace("<", "lt") or "_"
        while (key := re.sub(r"\s", "_", name)) in names:
            copies[first] = copies.get(first, 1) + 1
            name = f"{first}_{copies[first]}"
        names[key] = name
    return list(names.values())
