"""What a column's English name says of its cells."""

import re
from collections.abc import Hashable

NUMBERING = ("code", "number", "no", "nr", "num")  # words that follow the name of what is numbered
_KEYS = {"id", "uid", "uuid", "guid", "rowid"}
# A heat index is a measurement, and the names of a saved frame's rows may be years.
_POSITIONS = {"key", "serial", "index", "idx", "row", "rownames", "unnamed", "record", "entry"}
_CODES = {"id", "key", "zip", "zipcode", "postcode", "postal", "sku", "type", "category", "phone"}
_THINGS = {
    *("account", "animal", "case", "child", "client", "customer", "employee", "entry", "family"),
    *("firm", "household", "individual", "invoice", "item", "member", "obs", "observation"),
    *("order", "participant", "passenger", "patient", "person", "product", "record"),
    *("respondent", "row", "sample", "student", "subject", "transaction", "user", "woman"),
    *("primary", "unique"),
}
_OF_AMOUNTS = {"of", "per", "by", "to", "in", "n", "num", "count", "total", "sum", "mean", "avg"}
_OF_AMOUNTS |= {"max", "min", "pct", "percent"}


def words_of(name: Hashable) -> list[str]:
    """The words of a column's name, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]


def last_word(name: Hashable) -> str:
    """What a column's name says that it holds: "id" for `customerID`, "zip" for `Zip code 2`."""
    telling = [word for word in words_of(name) if word not in NUMBERING]
    return telling[-1] if telling else ""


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


def names_rows(name: Hashable) -> bool:
    """Whether values that all differ under this name are labels of the rows."""
    return names_key(name) or names_what_is_counted(name, False)


def is_numbering(name: Hashable) -> bool:
    """Whether the name ends as `ticket_no` does."""
    return any(word in NUMBERING for word in words_of(name)[-1:])


def names_codes(name: Hashable) -> bool:
    """Whether numbers under this name are labels: `store_id`, `Area code`."""
    words = words_of(name)
    return not _names_amount(words) and (last_word(name) in _CODES or words[-1:] == ["code"])


def _names_amount(words: list[str]) -> bool:
    """As `lines_of_code`, `orders_per_id` and `n_type` do, but not `ship_to_id`."""
    marks = _OF_AMOUNTS - {"to", "by", "in"} if words[-1:] == ["id"] else _OF_AMOUNTS
    return not marks.isdisjoint(words[:-1])
