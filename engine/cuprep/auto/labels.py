"""Categories and text as features, which are worked out once for each distinct value."""

import re
from collections import Counter
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from cuprep.auto.numbers import Features
from cuprep.parsing.kinds import TRUTHS, Levels, says_yes_or_no
from cuprep_kernels.runtime.arrays import Array, namespace

_WORD = re.compile(r"[^\W\d_]+|\d+")
_SAMPLE = 20_000  # distinct texts, from which the tokens are chosen
_BOOLEANS = {"true": "1", "false": "0"}
UNSEEN = -1


def _texts(labels: np.ndarray) -> list[str]:
    """A gap makes floats of a file's integers, so 12.0 is "12"."""
    if labels.dtype.kind in "mM":
        return list(map(str, labels))
    return [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in labels.tolist()]


def _loosely(text: str) -> str:
    """What is left of a label that a file reader has converted: "007" is 7, and "TRUE" is 1."""
    text = text.strip().lower()
    return _BOOLEANS.get(text) or re.sub(r"^0+(?=\d)|\.0+$", "", text)


def _fitted_codes(known: list[str], labels: np.ndarray) -> np.ndarray:
    texts, exact = _texts(labels), {text: code for code, text in enumerate(known, 1)}
    codes = np.fromiter(map(exact.get, texts, repeat(UNSEEN)), np.int64, len(texts))
    if len(unseen := np.flatnonzero(codes == UNSEEN)):
        loose = {_loosely(text): code for text, code in exact.items()}
        codes[unseen] = [loose.get(_loosely(texts[i]), UNSEEN) for i in unseen]
    return np.append(0, codes)


def _for_rows(by_code: np.ndarray, levels: Levels) -> Array:
    """From a row for each code, with each column in one piece as frames hold them."""
    xp = namespace(levels.codes)
    return xp.asarray(np.ascontiguousarray(by_code.T)).take(levels.codes, axis=1).T


def _as_truths(texts: list[str]) -> np.ndarray:
    return np.array([TRUTHS.get(text.strip().lower(), text) for text in texts], object)


def fit_booleans(levels: Levels, label: str) -> Features:
    known = _texts(levels.labels)
    is_answer = says_yes_or_no(known) or known == ["0", "1"]
    if not is_answer and len(known) not in (1, 2):
        raise ValueError(f"{label} has {len(known):,} values, and a boolean has two")
    ones = _as_truths(known) == "1" if is_answer else np.arange(len(known)) == len(known) - 1
    counts, has_both = levels.counts[1:], len(known) > 1
    share = float(counts[ones].sum() / counts.sum()) if has_both else 0.0
    marks, named = bool(levels.counts[0]) and has_both, list(compress(known, ones))
    return Features(
        {"known": None if is_answer else known, "share": share, "marks": marks} | _novelty(levels),
        ["" if named[-1] in ("1", "True") else f"_{named[-1]}", "_missing"][: 1 + marks],
        f"1 for {' or '.join(map(repr, named))}, else 0"
        + ", gaps filled with the mean and marked" * marks,
    )


def _novelty(levels: Levels) -> dict[str, float]:
    """The share of new rows that should have a new label, by Good and Turing's estimate."""
    counts = levels.counts[1:]
    return {"novelty": float((np.count_nonzero(counts == 1) + 1) / (counts.sum() + 1))}


def fitted_codes(state: dict[str, Any], levels: Levels) -> np.ndarray:
    """For each code of a boolean or a category, the code that `fit` had for it, or `UNSEEN`."""
    if state["known"] is None:  # any spelling of yes and no will do
        return _fitted_codes(["0", "1"], _as_truths(_texts(levels.labels)))
    return _fitted_codes(state["known"], levels.labels)


def boolean_features(state: dict[str, Any], levels: Levels, codes: np.ndarray) -> list[Array]:
    values = np.where(codes > 0, codes == len(state["known"] or "01"), state["share"])
    return [_for_rows(np.column_stack([values, codes <= 0][: 1 + state["marks"]]), levels)]


def fit_categories(levels: Levels, width: int) -> Features:
    """With as many labels as `width` or more, the rarest share the last indicator."""
    known, common = _texts(levels.labels), np.flatnonzero(levels.counts)
    if is_pooled := len(common) >= width:
        common = np.sort(common[np.argsort(levels.counts[common], kind="stable")[1 - width :]])
    suffixes = [f"_{known[code - 1] if code else 'missing'}" for code in common.tolist()]
    state: dict[str, Any] = {"known": known, "common": common, "frequencies": None}
    state |= _novelty(levels)
    if not is_pooled:
        return Features(state, suffixes, "one-hot encoded")
    state["frequencies"] = np.append(np.log1p(levels.counts) / np.log1p(levels.counts.max()), 0)
    treatment = f"the {len(common)} commonest one-hot encoded, the rest pooled, and its frequency"
    return Features(state, [*suffixes, "_infrequent", "_frequency"], treatment)


def category_features(state: dict[str, Any], levels: Levels, codes: np.ndarray) -> list[Array]:
    common, xp = state["common"], namespace(levels.codes)
    places = np.full(len(state["known"]) + 2, len(common), np.min_scalar_type(len(common)))
    places[common] = np.arange(len(common))  # the rest are rare, and the last is for `UNSEEN`
    is_pooled = state["frequencies"] is not None
    each = xp.arange(len(common) + is_pooled, dtype=places.dtype)
    blocks = [(xp.asarray(places[codes]).take(levels.codes) == each[:, None]).T]
    if is_pooled:
        blocks.append(_for_rows(state["frequencies"][codes][:, None], levels))
    return blocks


def _tokens(text: str) -> set[str]:
    """Its words, and the characters at its ends, where a code has its series or its suffix."""
    text = text.lower()
    return {f"starts_{text[:1]}", f"ends_{text[-1:]}", *map("has_".__add__, _WORD.findall(text))}


def fit_text(levels: Levels, width: int) -> Features:
    """The tokens that split the rows most evenly. One in a single text would only name it."""
    step = max(1, len(levels.labels) // _SAMPLE)
    texts, weights = _texts(levels.labels[::step]), levels.counts[1::step].tolist()
    rows: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for tokens, weight in zip(map(_tokens, texts), weights, strict=True):
        rows.update(dict.fromkeys(tokens, weight))
        spread.update(tokens)
    total, least = sum(weights), min(2, len(texts) - 1)
    useful = [token for token, count in rows.items() if count < total and spread[token] >= least]
    chosen = sorted(sorted(useful, key=lambda x: (abs(2 * rows[x] - total), x))[:width])
    marks = bool(levels.counts[0])
    return Features(
        {"tokens": chosen, "marks": marks, "longest": max(map(len, texts), default=0) or 1},
        [*(f"_{token}" for token in chosen), "_length", *["_missing"] * marks],
        f"indicators of {len(chosen)} common words and end characters, and its length"
        + ", gaps marked" * marks,
    )


def text_features(state: dict[str, Any], levels: Levels) -> list[Array]:
    texts, places = _texts(levels.labels), {x: i for i, x in enumerate(state["tokens"])}
    found = list(map(frozenset(places).intersection, map(_tokens, texts)))
    present = np.zeros((1 + len(texts), len(places)), bool)
    owners = np.repeat(np.arange(1, len(present)), np.fromiter(map(len, found), np.intp))
    present[owners, np.fromiter(map(places.__getitem__, chain(*found)), np.intp)] = True
    lengths = np.log1p([0, *map(len, texts)]) / np.log1p(state["longest"])
    rest = [lengths, np.arange(len(present)) == 0][: 1 + state["marks"]]
    return [_for_rows(block, levels) for block in (present, np.column_stack(rest))]
