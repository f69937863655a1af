"""`python -m tests.saved` writes the files that the current format lacks, and changes no other."""

import pickle

from cuprep.base.migrations import FORMAT
from tests.saved import folder
from tests.saved.answers import answers
from tests.saved.estimators import as_given, table, unfitted

folder(FORMAT).mkdir(exist_ok=True)
for label, (estimator, kind) in unfitted().items():
    if not (path := folder(FORMAT) / f"{label}.pickle").exists():
        (X, y), (new_X, new_y) = table(kind, seed=0), table(kind, seed=1)
        saved = pickle.dumps(estimator.fit(as_given(X), y))
        expected = answers(estimator, as_given(new_X), new_y)
        path.write_bytes(pickle.dumps((saved, new_X, new_y, expected)))
        print("wrote", path.name)
