PYTHON ?= python3
BIN := .venv/bin
DATA ?= data

PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -rfEs

.PHONY: demo test test-all chromium coverage docs wheel bench judge

demo: .venv/has-package
	$(BIN)/mergetree cluster examples/penguins.csv --report penguins.html

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST)

test-all: .venv/has-test-all chromium
	$(PYTEST) --skip-nothing

chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || { \
	sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); $$sudo apt-get update -qq && \
	$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq chromium >/dev/null; } || \
	{ echo "Install Chromium, so that chromium is on the path."; exit 1; }

# Numba reports a kernel's lines as it compiles them, so it must start from an empty cache.
coverage: .venv/has-test
	set -e; cache=$$(mktemp -d); trap 'rm -rf "$$cache"' EXIT; \
	NUMBA_JIT_COVERAGE=1 NUMBA_CACHE_DIR="$$cache" $(BIN)/coverage run -m pytest $(TESTS)
	$(BIN)/coverage report --skip-covered

docs: .venv/has-docs
	$(BIN)/zensical build --clean --strict

# The wheel alone, without extras and away from the sources, must do the main job.
wheel: | $(BIN)/python
	rm -rf dist
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(PYTHON) -m venv "$$away"; \
	"$$away/bin/python" -m pip install --quiet dist/*.whl; \
	cd "$$away"; bin/mergetree cluster "$(CURDIR)/examples/penguins.csv" -o out.xlsx --report page.html

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(DATA) $(SUITES)

judge: .venv/has-test
	$(BIN)/python -m fitting $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
