# Each target sets up what it needs in .venv. Choose the interpreter with: make PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find sklearn_ensembles -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
GENERATED_DOC := build/doc doc/api doc/gallery

.PHONY: demo test conformance lint sanitize doc dist compare clean

demo: .venv/built
	$(BIN)/python examples/plot_boosting_on_a_table.py

# scikit-learn's idle OpenMP threads must sleep, or they would spin on the other worker's core.
test: .venv/built
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -q --numprocesses=2

conformance: .venv/built
	OMP_WAIT_POLICY=passive $(BIN)/python tools/conformance --disable-warnings

lint: .venv/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy

sanitize: .venv/built
	tools/sanitize $(BIN)/python

# From scratch, since the gallery would not rerun an example when only the package has changed.
doc: .venv/built
	rm -rf $(GENERATED_DOC)
	$(BIN)/python -m sphinx --quiet --fail-on-warning doc build/doc

# The wheel is built from the sdist, so installing it checks both. A list of sources left by an
# earlier build would hide a gap in MANIFEST.in.
dist: .venv/built
	rm -rf dist *.egg-info
	$(BIN)/python -m build --quiet
	empty=$$(mktemp -d) && trap 'rm -rf "$$empty"' EXIT && $(BIN)/python -m venv "$$empty" && \
	"$$empty/bin/python" -m pip install --quiet --no-compile dist/*.whl && \
	"$$empty/bin/python" -I .ci/check_install.py

compare: .venv/built
	$(BIN)/python asv_benchmarks/compare.py
	$(BIN)/python asv_benchmarks/busy.py
	$(BIN)/python asv_benchmarks/compare_tasks.py
	$(BIN)/python asv_benchmarks/compare_outliers.py
	$(BIN)/python asv_benchmarks/automatic.py
	$(BIN)/python asv_benchmarks/compare_interactions.py

clean:
	rm -rf .venv build dist *.egg-info $(GENERATED_DOC)
	find sklearn_ensembles -name '*.so' -delete

.venv/built: pyproject.toml setup.py $(KERNELS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
