import numpy as np

import cuprep
from tests.kernels.workload import run

with cuprep.config_context(backend="cuda"):
    run(np.float32)
print("every kernel was launched")
