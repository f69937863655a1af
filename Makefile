PYTHON ?= python3
RESULTS ?= build/bench
# Extra pytest options, such as BENCH_ARGS="-k pca --scale 0.1". A partial run writes no report.
BENCH_ARGS ?=
TEST_ARGS ?=
# Two targets run at a time, so each has half the cores. 0 is one process.
WORKERS ?= $(shell n=$$(($$(getconf _NPROCESSORS_ONLN) / 2)); echo $$((n > 1 ? n : 0)))
# Idle threads of OpenMP and OpenBLAS would spin on the other target's cores.
NO_SPINNING = OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4
PYTEST = $(NO_SPINNING) .venv/bin/pytest -n $(WORKERS)
# Empty runs every combination of each test's parameters. See tests/thinning.py.
THIN ?= yes
COMPILER = tests/kernels/test_completeness.py
SLOW = tests/engine/cli/test_warm.py tests/engine/distributed/test_cluster.py tests/gpu_check
SOURCES = tests/engine/distributed tests/engine/sources
QUICK = $(addprefix --ignore=,$(SLOW) $(COMPILER))

# Without bytecode, each of the many processes that tests start compiles every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-kernels test-peers test-lowest test-readme lint bench bench-smoke bench-smoke-sweep bench-smoke-targets
.PHONY: test-all test-host test-virtual test-sources test-compiler test-slow test-mock-driver test-upstream
.PHONY: gpu-check gpu-smoke gpu-test gpu-sanitize gpu-bench

demo: .venv-demo/ready
	.venv-demo/bin/python -m cuprep demo

# Each kind of kernel is compiled in one of the first two parts only. The third evens them out.
test: .venv/ready
	$(MAKE) --jobs=2 --keep-going test-host test-virtual test-sources

test-all: .venv/ready
	$(MAKE) --jobs=2 --keep-going THIN= COMPILER= test-host test-virtual test-sources test-kernels test-slow

test-host: .venv/ready
	$(PYTEST) $(THIN:%=--thin=forms) -m "not virtual" tests $(QUICK) $(SOURCES:%=--ignore=%) $(TEST_ARGS)

test-virtual: .venv/ready
	$(PYTEST) $(THIN:%=--thin=forms) -m virtual tests $(QUICK) $(TEST_ARGS)

test-sources: .venv/ready
	$(PYTEST) $(THIN:%=--thin=forms) -m "not virtual" $(SOURCES) $(QUICK) $(TEST_ARGS)

# Every CUDA kernel, compiled for every chip. With COMPILER empty, the parts of `test` include it.
test-compiler: .venv/ready
	$(PYTEST) $(COMPILER) $(TEST_ARGS)

# These work in processes of their own.
test-slow: .venv/ready
	$(PYTEST) $(SLOW) $(TEST_ARGS)

# Most tests take each form in turn. This runs the others, which `make test` leaves to the default
# back end, on the kernels that their small tables would not reach.
test-kernels: .venv/ready
	CUPREP_BACKEND=numba $(PYTEST) $(THIN:%=--thin=cases) -m "not cpu and not virtual and not gpu" \
		tests/engine tests/kernels tests/saved $(QUICK) $(TEST_ARGS)

# The real CuPy and numba-cuda on a mock driver. Any tests of the virtual GPU can be repeated on it,
# as by TEST_ARGS="-m virtual tests/kernels".
test-mock-driver: .venv/ready
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -p tests.mock_driver.plugin \
		-o testpaths=tests/mock_driver $(TEST_ARGS)

test-peers: .venv-bench/ready
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv-bench/bin/pytest -m "not virtual and not gpu" \
		tests/engine/balancing/test_imblearn.py tests/engine/drop_ins/test_samplers.py \
		tests/engine/auto/test_skrub.py tests/engine/serving/test_skl2onnx.py

# The namesakes' own installed tests under `accelerate`. They follow the latest releases, so CI leaves
# them out.
UPSTREAM = -m pytest -q -c /dev/null --rootdir=. -p tests.upstream.plugin \
	-W ignore::pytest.PytestUnknownMarkWarning --pyargs

test-upstream: .venv/ready .venv-bench/ready
	.venv/bin/python $(UPSTREAM) $(addprefix sklearn., \
		$(addprefix preprocessing.tests.test_, data common discretization encoders target_encoder) \
		$(addprefix impute.tests.test_, impute knn common) decomposition.tests.test_pca \
		cluster.tests.test_k_means neighbors.tests.test_lof neighbors.tests.test_neighbors \
		$(addprefix feature_selection.tests.test_, feature_select variance_threshold chi2) \
		tests.test_discriminant_analysis)
	.venv-bench/bin/python $(UPSTREAM) imblearn.over_sampling imblearn.combine \
		$(addprefix imblearn.under_sampling._prototype_selection.tests.test_, \
			edited_nearest_neighbours random_under_sampler tomek_links)

# The lowest versions that pyproject.toml declares, with the kernels' bounds checked. The slice leaves
# out the drop-ins' comparisons with scikit-learn, which follow its latest release.
LOWEST_SLICE = tests/saved $(addprefix tests/engine/, auto compose integration plot reporting \
	cleaning/test_duplicates.py data/test_unusual_columns.py distributed/test_codes.py \
	sources/test_files.py sources/test_lazy.py reduction/test_shrink.py statistics/test_covariance.py \
	$(addprefix contracts/, test_bad_input.py test_containers.py test_mixed_frames.py test_other_calls.py))

test-lowest: .venv-lowest/ready
	CUPREP_BACKEND=numba NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv-lowest/kernels $(NO_SPINNING) \
		.venv-lowest/bin/pytest -n $(WORKERS) -m "not virtual and not gpu" $(LOWEST_SLICE) $(TEST_ARGS)

# The README's example, with nothing installed but what its own install command brings.
test-readme:
	$(PYTHON) -m venv --clear .venv-readme
	PATH="$(CURDIR)/.venv-readme/bin:$$PATH" PIP_QUIET=1 sh -ec "$$(grep -m 1 '^pip install' README.md)"
	sed 's/^```.*//' README.md > .venv-readme/example.txt
	.venv-readme/bin/python -I -m doctest .venv-readme/example.txt

lint: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

# These two variables can cut NumPy's speed to a quarter.
FULL_SPEED = env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

bench: .venv-bench/ready
	$(FULL_SPEED) .venv-bench/bin/pytest bench --results=$(RESULTS)/cpu.json $(BENCH_ARGS)
	$(if $(BENCH_ARGS),,.venv-bench/bin/python -m bench.report $(RESULTS)/cpu.json)

# In two halves, for `make --jobs`. Of the sweep, it runs each name on one variation, and one name
# on all of them.
SMOKE = .venv-bench/bin/pytest --scale=0.002 --benchmark-storage=.venv-bench $(BENCH_ARGS)

bench-smoke: bench-smoke-sweep bench-smoke-targets

bench-smoke-sweep: .venv-bench/ready
	$(SMOKE) bench/test_sweep.py -k "left_out or 150_rows or StandardScaler"

bench-smoke-targets: .venv-bench/ready
	$(SMOKE) bench --ignore=bench/test_sweep.py

# On a GPU machine: no install and no network. The first stage takes up to 2 minutes, and each other
# up to 8. Each resumes where it stopped, and writes what it found to build/gpu-check/<stage>.md.
# GPU_ARGS=--help lists the options.
GPU_ARGS ?=
GPU_STAGES = gpu-smoke gpu-test gpu-sanitize gpu-bench

gpu-check:
	$(MAKE) --keep-going --jobs=1 $(GPU_STAGES)

$(GPU_STAGES): gpu-%:
	PYTHONPATH=engine:kernels$${PYTHONPATH:+:$$PYTHONPATH} PYTHONUNBUFFERED=1 $(FULL_SPEED) \
		$(PYTHON) -m tests.gpu_check $* $(GPU_ARGS)

# Environments, each made when first needed and again when pyproject.toml changes.

UV = .venv-uv/bin/uv
# The CUDA release that the driver supports: 12, 13 or later. Empty without a driver.
CUDA = $(shell nvidia-smi 2>/dev/null | sed -nE 's/.*CUDA[A-Z ]*Version: *(1[2-9]).*/\1/p')
CUDA_EXTRA = $(if $(CUDA),[cuda$(if $(filter 12,$(CUDA)),12,13)])

.venv-demo/ready: PACKAGES = --editable ".$(CUDA_EXTRA)"
# The test group brings the CUDA 13 packages, which cannot live beside those for CUDA 12.
.venv/ready: PACKAGES = --editable ".$(filter [cuda13],$(CUDA_EXTRA))" --group test --group lint
.venv-bench/ready: PACKAGES = --editable . --group bench
.venv-lowest/ready: PACKAGES = --resolution lowest-direct --group lowest \
	--editable ".[pandas,polars,pyarrow,plot,dask]"

.venv/ready .venv-demo/ready .venv-bench/ready .venv-lowest/ready: pyproject.toml | $(UV)
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(UV) pip install --quiet --python $(@D)/bin/python $(PACKAGES)
	touch $@

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet "uv>=0.7"
