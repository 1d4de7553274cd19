# Each target sets up what it needs in .venv. Choose the interpreter with: make PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find sklearn_ensembles -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test lint compare clean

demo: .venv/built
	$(BIN)/python examples/boosting_on_a_table.py

test: .venv/built
	$(BIN)/python -m pytest -q

lint: .venv/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy

compare: .venv/built
	$(BIN)/python -m pip install --quiet lightgbm
	$(BIN)/python asv_benchmarks/compare.py

clean:
	rm -rf .venv build *.egg-info
	find sklearn_ensembles -name '*.so' -delete

.venv/built: pyproject.toml setup.py $(KERNELS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[test,examples,lint]"
	touch $@
