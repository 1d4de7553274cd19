# Each target sets up what it needs in .venv. Choose the interpreter with: make PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find sklearn_ensembles -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
GENERATED_DOC := build/doc doc/api doc/gallery
KERNEL_TESTS := tests/core tests/model tests/losses tests/trees

.PHONY: demo test conformance lint sanitize doc dist versions workflows aarch64 windows compare clean

demo: .venv/built
	$(BIN)/python examples/plot_boosting_on_a_table.py

# scikit-learn's idle OpenMP threads must sleep, or they would spin on the other worker's core.
test: .venv/built
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -q --numprocesses=2

conformance: .venv/built
	OMP_WAIT_POLICY=passive $(BIN)/python tools/conformance --disable-warnings

# The last line finds what is particular to gcc, which belongs in compiler.h.
lint: .venv/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy
	@! grep -nE '__(builtin|atomic|sync)_|__attribute__|__asm__|ragma.{1,2}GCC' \
		$(filter-out %/compiler.h,$(KERNELS))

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
	"$$empty/bin/python" -I .ci/check_install.py && \
	$(BIN)/uv pip install --quiet --python "$$empty" "$$(echo dist/*.whl)[examples]" && \
	"$$empty/bin/python" -I .ci/run_quickstart.py

versions: .venv/built
	tools/versions $(BIN)/python lowest
	tools/versions $(BIN)/python newest

workflows:
	test -d build/actionlint || \
		micromamba create --quiet --yes --prefix "$(CURDIR)/build/actionlint" --channel conda-forge actionlint
	build/actionlint/bin/actionlint .github/workflows/*.yml

# These two are slow, and .ci/run leaves them out. Each script says which Debian packages it needs.
aarch64: .venv/built
	tools/aarch64 $(BIN)/python $(KERNEL_TESTS)

windows: .venv/built
	tools/windows $(BIN)/python $(KERNEL_TESTS) tests/robustness/test_limits.py \
		tests/runtime/test_threads.py::test_up_to_sixteen_threads_give_the_same_bits_while_fits_compete

# cascades.py and metaclasses.py are left out, since they need images: see public_data.py.
compare: .venv/built
	$(BIN)/python asv_benchmarks/compare.py
	$(BIN)/python asv_benchmarks/ablation.py
	$(BIN)/python asv_benchmarks/automatic.py
	$(BIN)/python asv_benchmarks/busy.py
	$(BIN)/python asv_benchmarks/compare_tasks.py
	$(BIN)/python asv_benchmarks/compare_outliers.py
	$(BIN)/python asv_benchmarks/compare_imports.py
	$(BIN)/python asv_benchmarks/compare_interactions.py
	$(BIN)/python asv_benchmarks/many_rows.py

clean:
	rm -rf .venv build dist *.egg-info $(GENERATED_DOC)
	find sklearn_ensembles -name '*.so' -delete

.venv/built: pyproject.toml setup.py $(KERNELS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
