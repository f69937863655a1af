"""The treatments of booleans, categories and free text."""

from collections import Counter
from itertools import compress

import numpy as np

from cuprep.auto.profile import Profile
from cuprep.auto.treatments import (
    BooleanEncoding,
    CategoryEncoding,
    CodeEncoding,
    TextEncoding,
    Treatment,
)
from cuprep.parsing.kinds import FEW, Levels, says_yes_or_no
from cuprep.plan.labels import Vocabulary, as_truths, label_texts, tokens_of

_SAMPLE = 20_000  # distinct texts, from which the tokens are chosen
_MOST_ORDERS = 8  # of shuffled codes


def treat_booleans(column: Profile) -> Treatment:
    levels, known = column.levels, label_texts(column.levels.labels)
    is_answer = says_yes_or_no(known) or known == ["0", "1"]
    if not is_answer and len(known) not in (1, 2):
        raise ValueError(f"{column.label} has {len(known):,} values, and a boolean has two")
    ones = [x == "1" for x in as_truths(known)] if is_answer else [False, True][-len(known) :]
    counts, has_both = levels.counts[1:], len(known) > 1
    share = float(counts[ones].sum() / counts.sum()) if has_both else 0.0
    marks, named = bool(levels.counts[0]) and has_both, list(compress(known, ones))
    suffixes = ["" if named[-1] in ("1", "True") else f"_{named[-1]}"]
    description = f"1 for {' or '.join(map(repr, named))}, else 0"
    if marks:
        suffixes.append("_missing")
        description += ", gaps filled with the mean and marked"
    vocabulary = Vocabulary(None if is_answer else known, _novelty(levels))
    return column.treatment(BooleanEncoding(vocabulary, share, marks), suffixes, description)


def treat_categories(column: Profile, width: int) -> Treatment:
    """With as many labels as `width` or more, the rarest share the last indicator."""
    known, counts = label_texts(column.levels.labels), column.levels.counts
    common, frequencies, description = np.flatnonzero(counts), None, "one-hot encoded"
    if len(common) >= width:
        common = np.sort(common[np.argsort(counts[common], kind="stable")[1 - width :]])
        frequencies = _frequencies(counts)
    suffixes = [f"_{known[code - 1] if code else 'missing'}" for code in common.tolist()]
    if frequencies is not None:
        suffixes += ["_infrequent", "_frequency"]
        description = (
            f"the {len(common)} commonest {description}, the rest pooled, and its frequency"
        )
    encoding = CategoryEncoding(Vocabulary(known, _novelty(column.levels)), common, frequencies)
    return column.treatment(encoding, suffixes, description)


def treat_codes(column: Profile) -> Treatment:
    """A tree can split a code only into runs. Shuffled codes give it other sets to choose from."""
    known, counts = label_texts(column.levels.labels), column.levels.counts
    codes, suffixes, description = [np.arange(len(counts) + 1)], [""], "a code for each label"
    if len(known) > FEW:
        n_orders, random = min(int(np.log2(len(known))), _MOST_ORDERS), np.random.default_rng(0)
        codes += [*(random.permutation(codes[0]) for _ in range(n_orders)), _frequencies(counts)]
        suffixes += [*(f"_shuffled_{k + 1}" for k in range(n_orders)), "_frequency"]
        description += f", also in {n_orders} shuffled orders, and its frequency"
    vocabulary = Vocabulary(known, _novelty(column.levels))
    encoding = CodeEncoding(vocabulary, np.array(codes, np.float32).T)
    return column.treatment(encoding, suffixes, description)


def treat_text(column: Profile, levels: Levels, width: int) -> Treatment:
    """The tokens that split the rows most evenly are used. One in a single text would name it."""
    step = max(1, len(levels.labels) // _SAMPLE)
    texts, weights = label_texts(levels.labels[::step]), levels.counts[1::step].tolist()
    rows: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for tokens, weight in zip(map(tokens_of, texts), weights, strict=True):
        rows.update(dict.fromkeys(tokens, weight))
        spread.update(tokens)
    total, least = sum(weights), min(2, len(texts) - 1)
    useful = [token for token, count in rows.items() if count < total and spread[token] >= least]
    chosen = sorted(sorted(useful, key=lambda x: (abs(2 * rows[x] - total), x))[:width])
    suffixes = [*(f"_{token}" for token in chosen), "_length"]
    description = f"indicators of {len(chosen)} common words and end characters, and its length"
    if marks := bool(levels.counts[0]):
        suffixes.append("_missing")
        description += ", gaps marked"
    encoding = TextEncoding(chosen, max(map(len, texts), default=0) or 1, marks)
    return column.treatment(encoding, suffixes, description)


def _frequencies(counts: np.ndarray) -> np.ndarray:
    """Return the counts on a log scale from 0 to 1, and then that of an unseen label."""
    return np.append(np.log1p(counts) / np.log1p(counts.max()), 0)


def _novelty(levels: Levels) -> float:
    """Return the share of new rows that should have a new label, by Good and Turing's estimate."""
    counts = levels.counts[1:]
    return float((np.count_nonzero(counts == 1) + 1) / (counts.sum() + 1))
