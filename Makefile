PYTHON ?= python3
BIN := .venv/bin
export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: install test-tools crawl demo ui test test-quick lint bench constraints

install: .venv/installed
	@.ci/require initdb postgresql postgresql@15

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ghcrawl needs Python 3.11: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[celery,dev]'
	touch $@

test-tools: install
	@.ci/require redis-server redis-server redis
	@.ci/require chromium chromium chromium

crawl demo ui: install
	$(BIN)/ghcrawl $@

test: test-tools
	$(BIN)/pytest --numprocesses 2

test-quick: install
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: test-tools
	$(BIN)/python -m benchmarks $(ONLY)

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet '.[celery,dev]'
	build/pins/bin/pip freeze --exclude ghcrawl > constraints.txt
