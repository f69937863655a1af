"""Estimators that change the rows of a table, and none of its columns."""

import sys
from dataclasses import dataclass, field, fields
from typing import ClassVar

from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags

from cuprep.base.estimator import Estimator, is_ours
from cuprep.base.misspelt import named
from cuprep.data import Table, in_container_of
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.serving.methods import Converts
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

_NAMESAKES = "imblearn.over_sampling", "imblearn.under_sampling", "imblearn.combine"


# scikit-learn's tags, with the fields that imbalanced-learn reads too.


@dataclass
class SamplerInputTags(InputTags):
    dataframe: bool = True


@dataclass
class SamplerTags:
    sample_indices: bool = False


@dataclass
class TagsOfSampler(Tags):
    sampler_tags: SamplerTags = field(default_factory=SamplerTags)


def _registered_class(sampler: "Sampler") -> type:
    """Return a sampler's class, having made it a virtual subclass of its namesake, if loaded.

    imbalanced-learn's `SMOTEENN` takes only instances of its own classes. It may be imported after
    a sampler is made, so this waits until `isinstance` asks for the sampler's `__class__`.
    """
    kind = type(sampler)
    for module in filter(None, map(sys.modules.get, _NAMESAKES)):
        for ours in filter(is_ours, kind.__mro__):
            if theirs := vars(module).get(ours.__name__):
                theirs.register(kind)
    return kind


class Sampler(Converts, OneToOneFeatureMixin, Estimator):
    """A subclass gives `_fit`, and `_resample`, which fits too.

    imbalanced-learn's `Pipeline` runs a step with `fit_resample` on training rows only.
    """

    __class__ = property(_registered_class, vars(object)["__class__"].__set__)
    _uses_target = True
    _sampling_type: ClassVar[str] = "bypass"  # how imbalanced-learn is to read `sampling_strategy`
    _picks_rows: ClassVar[bool] = False  # whether it gives `sample_indices_`

    @named
    def fit_resample(self, X: TableLike, y: ColumnLike | None) -> tuple[Container, Container]:
        """Fit, and return the resampled X and y."""
        with self._fitting(X, y) as source:
            self._start(source.table)
            rows, labels = self._resample(source)
            return in_container_of(X, rows), in_container_of(y, labels)

    def _resample(self, source: Source) -> tuple[Container, Container]:
        raise NotImplementedError

    def _take(self, table: Table, target: Table | None, rows: Array) -> tuple[Container, Container]:
        """Return these rows of X and y, whose positions become `sample_indices_`."""
        self.sample_indices_ = to_host(rows)
        return table.take(rows).to_native(), target and target.take(rows).to_native()

    def __sklearn_tags__(self) -> Tags:
        tags = TagsOfSampler(**_fields_of(super().__sklearn_tags__()))
        tags.input_tags = SamplerInputTags(**_fields_of(tags.input_tags))
        tags.estimator_type, tags.sampler_tags.sample_indices = "sampler", self._picks_rows
        return tags


def _fields_of(tags: Tags | InputTags) -> dict:
    return {each.name: getattr(tags, each.name) for each in fields(tags)}
