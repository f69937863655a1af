import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, mutual_info_classif

import cuprep
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Contender, Work


def labels(X):
    """Classes that the first two columns decide."""
    X = as_array(X)
    return (X[:, 0] + X[:, 1] > 0).astype(np.int32)


def first_two_reference(X):
    return lambda found: float(to_host(found).tolist() != [0, 1])


def support(make):
    return lambda X: make().fit(X, labels(X)).get_support(indices=True)


def on_a_share(make, one_in):
    """A slow peer does only the first rows, which flatters one whose time grows faster."""
    return Contender(
        lambda X: support(make)(X[: max(len(X) // one_in, 50)]),
        scale=one_in,
        remark=lambda _: f"timed on 1/{one_in} of the rows",
    )


def random_forest():
    return RandomForestClassifier(n_jobs=-1, random_state=0)


def k_best():
    return SelectKBest(mutual_info_classif, k=2)


def gain_work(peer):
    call = support(lambda: cuprep.InformationGainSelector(2))
    return Work("InformationGainSelector", call, first_two_reference, {"SelectKBest": peer})


def test_information_gain_selector(compare, tables):
    compare(gain_work(on_a_share(k_best, 100)), tables.noise(500_000, 16))


def test_information_gain_selector_widely(sweep, tables):
    sweep(gain_work(support(k_best)), tables.noise, 4_000, 8)


def test_forest_selector(compare, tables):
    peers = {
        "RFE": on_a_share(lambda: RFE(random_forest(), n_features_to_select=2, step=7), 20),
        "SelectFromModel": on_a_share(lambda: SelectFromModel(random_forest(), max_features=2), 20),
    }
    call = support(lambda: cuprep.ForestSelector(2, random_state=0))
    compare(Work("ForestSelector", call, first_two_reference, peers), tables.noise(50_000, 16))
