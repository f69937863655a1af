"""What a column's English name says of its cells."""

from collections.abc import Hashable

from cuprep.cleaning.values.spelling import NUMBERING, last_word, words_of

_KEYS = {"id", "uid", "uuid", "guid", "rowid"}
# A heat index is a measurement, and the names of a saved frame's rows may be years.
_POSITIONS = {"key", "serial", "index", "idx", "row", "rownames", "unnamed"}
_CODES = {"id", "key", "zip", "zipcode", "postcode", "postal", "sku", "type", "category"}
_THINGS = {
    *("account", "animal", "case", "child", "client", "customer", "employee", "entry", "family"),
    *("firm", "household", "individual", "invoice", "item", "member", "obs", "observation"),
    *("order", "participant", "passenger", "patient", "person", "product", "record"),
    *("respondent", "row", "sample", "student", "subject", "transaction", "user", "woman"),
    *("primary", "unique"),
}
_OF_AMOUNTS = {"of", "per", "by", "to", "in", "n", "num", "count", "total", "sum", "mean", "avg"}
_OF_AMOUNTS |= {"max", "min", "pct", "percent"}


def names_key(name: Hashable, has_many_values: bool = False) -> bool:
    """Whether cells that hardly ever repeat under this name only tell the rows apart."""
    words, last = words_of(name), last_word(name)
    if _names_amount(words):
        return False
    if last in _KEYS or (last.endswith("id") and last[:-2] in _THINGS):
        return True
    if last in ("key", "serial") and set(words) <= {last, *_THINGS, *NUMBERING}:
        return True
    is_code = words[-1:] == ["code"] and last not in ("zip", "postal", "post")
    return has_many_values and (is_code or last in ("key", "sku"))


def names_what_is_counted(name: Hashable, has_many_values: bool) -> bool:
    """Whether 1, 2, 3, ... under this name are the numbers of the rows: `passenger`, `No.`."""
    words = set(words_of(name))
    if not words:
        return name == "#"
    if not words <= {*_THINGS, *_POSITIONS, *NUMBERING}:
        return False
    return has_many_values or bool(words & _POSITIONS)


def names_codes(name: Hashable) -> bool:
    """Whether numbers under this name are labels: `store_id`, `Area code`."""
    words = words_of(name)
    return not _names_amount(words) and (last_word(name) in _CODES or words[-1:] == ["code"])


def _names_amount(words: list[str]) -> bool:
    """As `lines_of_code`, `orders_per_id` and `n_type` do, but not `ship_to_id`."""
    marks = _OF_AMOUNTS - {"to", "by", "in"} if words[-1:] == ["id"] else _OF_AMOUNTS
    return not marks.isdisjoint(words[:-1])
