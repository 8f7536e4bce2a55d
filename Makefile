PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Two processes fill two cores; more threads in each would only wait for one another.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

.PHONY: audit check test test-end-to-end lint floors

audit: $(VENV)/.installed
	$(BIN)/python -m pipeline.audit

check: $(VENV)/.installed
	$(BIN)/python -m pipeline.audit check

test: $(VENV)/.installed-dev
	$(PYTEST) --ignore tests/end_to_end --ignore tests/accuracy

test-end-to-end: $(VENV)/.installed-dev
	$(PYTEST) tests/end_to_end tests/accuracy

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

floors:
	$(PYTHON) -m scripts.run_at_floors --quick --only pooled,transfer

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(INSTALL) --editable ".[dev]"
	touch $@
