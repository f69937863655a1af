"""SMOTE, and then a sampler that cleans up after it: Batista, Prati and Monard (2004)."""

from typing import ClassVar, Protocol

from sklearn.base import clone

from cuprep.balancing.editing import N_JOBS, EditedNearestNeighbours, TomekLinks
from cuprep.balancing.oversampler import OverSampler, renumbered, require_numbers
from cuprep.balancing.smote import SMOTE
from cuprep.balancing.strategy import BalancingSampler, Strategy
from cuprep.base.arguments import NONE, Rule, Seed
from cuprep.data import Table, as_rows
from cuprep.data.sources import Source
from cuprep.data.types import Container
from cuprep_kernels.neighbors import search_work

_STEP = NONE | Rule(lambda v: hasattr(v, "fit_resample"), "a sampler")


class Resampler(Protocol):
    """A sampler of cuprep's or of imbalanced-learn's."""

    sampling_strategy_: dict

    def fit_resample(self, X: Container, y: Container) -> tuple[Container, Container]: ...


class CombinedSampler(BalancingSampler):
    """A subclass gives `_new_cleaner`."""

    _sampling_type = "over-sampling"
    _rules: ClassVar = OverSampler._rules | {"smote": _STEP, "n_jobs": N_JOBS}

    sampling_strategy: Strategy

    def __init__(
        self,
        sampling_strategy: Strategy,
        random_state: Seed,
        smote: Resampler | None,
        n_jobs: int | None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.smote = smote
        self.n_jobs = n_jobs

    def _new_cleaner(self) -> Resampler:
        """Assign and return the second step."""
        raise NotImplementedError

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 500 + 2 * search_work(2 * n_rows, n_columns)  # the table may double

    def _check_cells(self, table: Table) -> None:
        if self.smote is None:
            require_numbers(table, self)

    def _resample(self, source: Source) -> tuple[Container, Container]:
        self._fit(source)  # so that errors name this class
        usual = SMOTE(sampling_strategy=self.sampling_strategy, random_state=self.random_state)
        self.smote_ = usual if self.smote is None else clone(self.smote)
        grown = self.smote_.fit_resample(source.table.to_native(), source.y)
        self.sampling_strategy_ = dict(self.smote_.sampling_strategy_)
        rows, labels = self._new_cleaner().fit_resample(*grown)
        if not len(labels):
            return rows, labels
        return rows if source.table.is_sparse else renumbered(as_rows(rows)), renumbered(
            as_rows(labels)
        )


class SMOTEENN(CombinedSampler):
    """Grow classes with `SMOTE`, and then drop rows with `EditedNearestNeighbours`.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and to what size: see `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    smote : sampler or None, default=None
        Grows the classes by its own arguments, in place of a `SMOTE` with the two above.
    enn : sampler or None, default=None
        Drops rows, in place of `EditedNearestNeighbours(sampling_strategy="all")`.
    n_jobs : int or None, default=None
        Has no effect: see the `n_threads` setting.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class, before any are dropped.
    smote_, enn_ : sampler
        After `fit_resample`, the two steps.

    Examples
    --------
    >>> from cuprep import SMOTEENN
    >>> X, y = [[n] for n in [*range(6), *range(20, 30)]], [1] * 6 + [0] * 10
    >>> len(SMOTEENN(random_state=0).fit_resample(X, y)[0])
    20
    """

    _rules: ClassVar = CombinedSampler._rules | {"enn": _STEP}

    def __init__(
        self,
        *,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        smote: Resampler | None = None,
        enn: Resampler | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, smote, n_jobs)
        self.enn = enn

    def _new_cleaner(self) -> Resampler:
        usual = EditedNearestNeighbours(sampling_strategy="all", n_jobs=self.n_jobs)
        self.enn_ = clone(usual if self.enn is None else self.enn)
        return self.enn_


class SMOTETomek(CombinedSampler):
    """Grow classes with `SMOTE`, and then drop both ends of each of the `TomekLinks`.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and to what size: see `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    smote : sampler or None, default=None
        Grows the classes by its own arguments, in place of a `SMOTE` with the two above.
    tomek : sampler or None, default=None
        Drops rows, in place of `TomekLinks(sampling_strategy="all")`.
    n_jobs : int or None, default=None
        Has no effect: see the `n_threads` setting.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class, before any are dropped.
    smote_, tomek_ : sampler
        After `fit_resample`, the two steps.

    Examples
    --------
    >>> from cuprep import SMOTETomek
    >>> X, y = [[n] for n in [*range(6), *range(20, 30)]], [1] * 6 + [0] * 10
    >>> len(SMOTETomek(random_state=0).fit_resample(X, y)[0])
    20
    """

    _rules: ClassVar = CombinedSampler._rules | {"tomek": _STEP}

    def __init__(
        self,
        *,
        sampling_strategy: Strategy = "auto",
        random_state: Seed = None,
        smote: Resampler | None = None,
        tomek: Resampler | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy, random_state, smote, n_jobs)
        self.tomek = tomek

    def _new_cleaner(self) -> Resampler:
        usual = TomekLinks(sampling_strategy="all", n_jobs=self.n_jobs)
        self.tomek_ = clone(usual if self.tomek is None else self.tomek)
        return self.tomek_
