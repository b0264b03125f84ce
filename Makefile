PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-oldest lint bench

demo: .venv/.runtime
	$(BIN)/capacitas compare committee --hidden 3

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m slow

# The quick tests, on the lowest version of each dependency that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	sed -n '/^dependencies/,/^cluster/s/.*"\(.*\)>=\(.*\)".*/\1==\2/p' pyproject.toml > .venv-oldest/lowest.txt
	.venv-oldest/bin/pip install --quiet --constraint .venv-oldest/lowest.txt --editable ".[test]"
	NUMBA_CACHE_DIR=.venv-oldest/kernels .venv-oldest/bin/pytest -n 2 --dist worksteal -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.dev
	$(BIN)/python -m benchmarks --write

.venv/.runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
