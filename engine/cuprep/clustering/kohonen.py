"""A Kohonen competitive layer."""

from typing import ClassVar

from cuprep.algorithms import kohonen_layer
from cuprep.base.arguments import NONE, SEED, Seed, integer, number, stream_keys
from cuprep.clustering.clusterer import Clusterer, warn_if_unused
from cuprep.data.sources import Source


class KohonenNetwork(Clusterer):
    """A competitive layer: the nearest unit wins a row, and moves by `w += rate * (x - w)`.

    In training, a conscience holds back the units that win most often. No unit ends up dead,
    unless there are fewer distinct rows than units.

    Parameters
    ----------
    n_units : int, default=8
    learning_rate : float, default=0.1
        The rate at the first step. It falls to zero by the last.
    n_steps : int or None, default=None
        How many random rows the layer is shown. None is 1,000 a unit, from 20,000 to 200,000.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features_in_)
    labels_ : array of shape (n_samples,)
        Each row's nearest unit, with no conscience.

    Examples
    --------
    >>> from cuprep import KohonenNetwork
    >>> network = KohonenNetwork(2, random_state=0).fit([[1], [2], [3], [21], [22], [23]])
    >>> sorted(network.weights_.round().ravel().tolist())
    [2.0, 22.0]
    """

    _cell_work, _is_host_bound = (500, 35), True
    _centres_name = "weights_"
    _rules: ClassVar = {
        "n_units": integer(1),
        "learning_rate": number(lambda rate: 0 < rate <= 1, "above 0 and at most 1"),
        "n_steps": NONE | integer(1),
        "random_state": SEED,
    }

    def __init__(
        self,
        n_units: int = 8,
        learning_rate: float = kohonen_layer.LEARNING_RATE,
        *,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.learning_rate = learning_rate
        self.n_steps = n_steps
        self.random_state = random_state

    def _fit(self, source: Source) -> None:
        table, X = source.table, source.numbers(work=int(self.n_units), allow_missing=False)
        table.require_rows(self.n_units, f"KohonenNetwork with n_units={self.n_units}")
        summary, (key,) = table.summary(X), stream_keys(self.random_state, 1)
        weights, groups = kohonen_layer.trained(
            X, summary, int(self.n_units), key, float(self.learning_rate), self.n_steps
        )
        warn_if_unused(groups)
        self._set_centres(X, weights, groups)
