"""Categories as the mean of a target."""

from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import ClassVar, Literal, TypeAlias

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, KFold, StratifiedKFold
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from cuprep.accumulators import Fit, gather
from cuprep.accumulators.target_sums import TargetSums, TargetSurvey, by_category, target_values
from cuprep.accumulators.value_counts import ValueCounts
from cuprep.algorithms.folds import Folds, listed_folds, plain_folds, stratified_folds
from cuprep.algorithms.target_means import CrossFit, Smoothing, Target, TargetType
from cuprep.base.arguments import BOOLEAN, NONE, SEED, Rule, Seed, integer, number, one_of
from cuprep.base.attributes import checked, fitted_array, one_for_each_column
from cuprep.base.outputs import where_chosen
from cuprep.data import as_column, cells, in_container_of
from cuprep.data.categories import UNKNOWN, Categories
from cuprep.data.foreign import on_host
from cuprep.data.sources import Source
from cuprep.data.sources.pairing import loaded_together
from cuprep.data.targets import require_target
from cuprep.data.types import ColumnLike, Columns, Container, TableLike
from cuprep.messages import warn
from cuprep.plan import Job, Plan
from cuprep.plan.categories import Codes, Encode, Lookup, WriteCodes, WriteVectors
from cuprep.transformation.encoder import CategoryTransformer, GivenCategories
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_host

Splits: TypeAlias = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None

_SPLITTER = Rule(
    lambda v: not isinstance(v, str) and (hasattr(v, "split") or isinstance(v, Iterable)),
    "a splitter or its splits",
)
_UNSET = one_of("deprecated")


class TargetEncoder(CategoryTransformer):
    """Replace each category by its mean of `y`, shrunk towards the mean of all rows.

    `fit_transform` is cross-fitted: each row is encoded from the rows of other folds, so that its
    own target does not reach it. Use it for the training rows, and `transform` for any others.
    Missing cells are a category, and one that `fit` did not see gets the mean of all rows.

    Parameters
    ----------
    categories : "auto" or list of lists, default="auto"
        Each encoded column's categories. A missing value may come last.
    target_type : {"auto", "continuous", "binary", "multiclass"}, default="auto"
        "auto" reads whole numbers as classes. "multiclass" gives a column for each class.
    smooth : "auto" or float, default="auto"
        How many rows the overall mean counts for in each category. "auto" takes the category's
        variance of `y` over that of all rows.
    cv : int, splitter or iterable of (train, test), default=5
        The folds of `fit_transform`, which must validate each row once. A number gives shuffled
        folds, which are stratified for classes.
    shuffle : bool, default="deprecated"
        Whether a number of folds is shuffled. It is deprecated: pass a splitter as `cv`.
    random_state : int, RandomState or None, default="deprecated"
        The seed of that shuffle, which is deprecated too.
    columns : list, "numeric", "text" or None, default=None
        The columns to encode, by name (by position in an array). The others pass through.

    Attributes
    ----------
    categories_ : list with an array for each encoded column
    encodings_ : list of arrays
        The categories' values, from all rows: for each column, or for each column and then class.
    target_type_ : str
    target_mean_ : float, or an array with each class's share
    classes_ : ndarray or None

    Examples
    --------
    >>> from cuprep import TargetEncoder
    >>> encoder = TargetEncoder(smooth=2.0).fit([["a"], ["a"], ["b"], ["b"]], [1.5, 2.5, 6, 6])
    >>> encoder.transform([["a"], ["b"], ["new"]]).tolist()
    [[3.0], [5.0], [4.0]]
    """

    _rules: ClassVar = CategoryTransformer._rules | {
        "target_type": one_of("auto", "continuous", "binary", "multiclass"),
        "smooth": one_of("auto") | number(lambda v: 0 <= v < np.inf, "of at least 0"),
        "cv": NONE | integer(2) | _SPLITTER,
        "shuffle": BOOLEAN | _UNSET,
        "random_state": SEED | _UNSET,
    }
    _cell_work = 700, 260
    _uses_target = _may_guard_against_leaks = True

    def __init__(
        self,
        categories: GivenCategories = "auto",
        target_type: TargetType | Literal["auto"] = "auto",
        smooth: Smoothing = "auto",
        cv: Splits = 5,
        shuffle: bool | Literal["deprecated"] = "deprecated",
        random_state: Seed | Literal["deprecated"] = "deprecated",
        *,
        columns: Columns = None,
    ) -> None:
        self.categories = categories
        self.target_type = target_type
        self.smooth = smooth
        self.cv = cv
        self.shuffle = shuffle
        self.random_state = random_state
        self.columns = columns

    def fit_transform(
        self, X: TableLike, y: ColumnLike | None = None, **params: object
    ) -> Container:
        """Fit, and encode each row from the other folds. A table that is not in memory is loaded.

        With metadata routing, `params` such as `groups` go to the splitter.
        """
        if params and not sklearn.get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"{sorted(params)} can reach cv only with "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        X, y = loaded_together(X, y)
        with self._atomic():
            result = where_chosen(self, partial(self._cross_fit, y=y, params=params), X)
            return result if self._chosen_library() else in_container_of(X, result)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the result's columns. With several classes, they are such as `town_yes`."""
        self._require_fitted()
        names = [[name] for name in super().get_feature_names_out(input_features)]
        if self.target_type_ == "multiclass":
            for j in self._chosen:
                names[j] = [f"{names[j][0]}_{label}" for label in np.asarray(self.classes_)]
        return cells.objects([name for block in names for name in block])

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the route from `fit_transform` to the splitter."""
        route = MethodMapping().add(caller="fit_transform", callee="split")
        return MetadataRouter(type(self).__name__).add(splitter=self.cv, method_mapping=route)

    def _fit(self, source: Source) -> Fit:
        target, categories = self._survey(source)
        self._set_encodings(target, (yield TargetSums(self._positions, categories, target)))

    def _survey(self, source: Source) -> tuple[Target, list[Categories]]:
        require_target(source.y, self)
        target = gather(TargetSurvey(self.target_type), source)
        seen = gather(ValueCounts(self._positions, False, self._chosen_kind), source)
        return target, self._learn_categories(source.table, seen)

    def _set_encodings(self, target: Target, sums: Iterable[np.ndarray]) -> None:
        """The last row of each column's sums is for unknown labels."""
        tables = [target.means(x, np.arange(len(x)) < len(x) - 1, self.smooth) for x in sums]
        self.encodings_ = [each[:-1].copy() for table in tables for each in table.T]
        self.target_type_, self.classes_ = target.kind, target.classes
        self.target_mean_ = (
            tables[0][-1].copy() if target.kind == "multiclass" else tables[0][-1, 0]
        )

    def _plan(self) -> Plan:
        categories, has_classes = self._categories, self.target_type_ == "multiclass"
        width = len(np.asarray(self.classes_)) if has_classes else 1
        overall = fitted_array(self, "target_mean_", width)
        listed = iter(one_for_each_column(self, "encodings_", len(categories) * width))
        tables = [np.empty((len(each.infrequent) + 1, width), order="F") for each in categories]
        for table in tables:
            table[-1] = overall
            for means in table[:-1].T:
                means[:] = checked(next(listed), "each of TargetEncoder.encodings_", len(means))
        if not has_classes:
            means = Lookup(categories, [table[:, 0] for table in tables])
            return Plan(Encode(self._positions, means), WriteCodes())
        rows = Lookup(categories, [np.arange(len(table), dtype=np.int32) for table in tables])
        return Plan(Encode(self._positions, rows), WriteVectors(tables))

    def _cross_fit(
        self, X: TableLike, y: ColumnLike | None, params: Mapping[str, object]
    ) -> Container:
        with self._fitting(X, y) as source:
            self._start(source.table)
            (target, categories), found = self._survey(source), source.codes(self._positions)
            values = target_values(source, target, backend := backend_of(found.codes))
            folds = self._folds(source, target, values, params).on(backend)
            fit = CrossFit(target, values, folds, self.smooth)
            places = namespace(values).empty(found.codes.shape, np.int32)

            def column(c: int) -> tuple[np.ndarray, np.ndarray]:
                positions = categories[c].positions(found.labels[c])
                means, sums = fit.encode(found.codes[c], positions != UNKNOWN, places[c])
                return means, by_category(sums, positions, categories[c])

            means, sums = zip(*found.map(column), strict=True)
            self._set_encodings(target, sums)
            write = WriteVectors(list(means), renames=target.kind == "multiclass")
            return write.run(Codes(found.columns, places), Job(source, self._output(source.table)))

    def _folds(
        self, source: Source, target: Target, values: Array, params: Mapping[str, object]
    ) -> Folds:
        cv, n_rows = self._splitter(target), source.table.n_rows
        routed = process_routing(self, "fit_transform", **params).splitter.split if params else {}
        if type(cv) is KFold:
            return plain_folds(n_rows, cv.n_splits, cv.shuffle, cv.random_state)
        if type(cv) is StratifiedKFold and target.classes is not None:
            return stratified_folds(to_host(values), cv.n_splits, cv.shuffle, cv.random_state)
        if hasattr(cv, "split"):
            X, y = source.table.to_native(), as_column(source.y, "y").to_native()
            cv = cv.split(on_host(X), on_host(y), **routed)
        return listed_folds(cv, n_rows)

    def _splitter(self, target: Target) -> BaseCrossValidator:
        seed = self.random_state
        if isinstance(seed, np.random.Generator):
            seed = np.random.RandomState(seed.bit_generator)
        options = {"shuffle": self.shuffle, "random_state": seed}
        if given := {name: x for name, x in options.items() if not isinstance(x, str)}:
            warn(
                "TargetEncoder's shuffle and random_state are deprecated, as in scikit-learn: pass "
                "a splitter as cv, such as KFold(5, shuffle=True, random_state=0)",
                FutureWarning,
            )
        if not isinstance(self.cv, Integral | None):
            return self.cv
        kind = KFold if target.classes is None else StratifiedKFold
        return kind(self.cv or 5, **{"shuffle": True} | given)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
