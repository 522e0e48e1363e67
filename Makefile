PYTHON ?= python3
BIN := .venv/bin
DATA ?= data

.PHONY: demo test bench

demo: .venv/has-package
	$(BIN)/mergetree cluster examples/penguins.csv --names species

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(DATA) $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
