"""What people write in a cell that has no value."""

from collections.abc import Hashable

from cuprep.data.headings import last_word

_CERTAIN = frozenset(
    ["", "?", "n/a", "N/A", "N/a", "n/A", "#N/A", "#n/a", "<NA>", "nan", "NaN", "null"]
)
_MARKERS = _CERTAIN | {"NA", "na", "NULL", "NAN"}
_AMONG_VALUES = {marker.lower() for marker in _CERTAIN} | {
    *("na", "n.a.", "none", "nat", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}")
}
_NAMES = {"name", "surname", "lastname", "firstname"}
_SHORT = 4  # letters of a code
_WORDS = {"yes", "true", "male", "high"}  # which show short values to be no codes


def marks_no_value(text: str) -> bool:
    """Whether this tidy text is missing among numbers or dates, where it can be no word."""
    return text.lower() in _AMONG_VALUES


def text_markers(texts: list[str], name: Hashable) -> frozenset[str]:
    """The spellings that are missing in a column with these tidy texts.

    "Null", "Nan" and "Na" are never among them: they are two names and an element.
    """
    markers = set(_MARKERS)
    short = {text for text in filter(str.isalpha, texts) if len(text) <= _SHORT} - markers
    for marker, has_case in (("NA", str.isupper), ("na", str.islower)):
        codes = set(filter(has_case, short))
        lengths = set(map(len, codes))
        is_like_them = 2 in lengths or (marker == "NA" and bool(lengths - {1}))
        if (
            is_like_them
            and _WORDS.isdisjoint(map(str.lower, codes))
            and 2 * len(codes) >= len(set(texts) - _MARKERS)
        ):
            markers.remove(marker)
    if last_word(name) in _NAMES and all(text.isupper() or text in _MARKERS for text in texts):
        markers -= {"NULL", "NAN", "NA"}
    return frozenset(markers)
