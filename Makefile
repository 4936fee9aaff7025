PYTHON ?= python3
BIN := .venv/bin
UNSUPPORTED := ghcrawl needs Python 3.11 to 3.14, not %d.%d. Name one, as in: make install PYTHON=python3.13
# uv installs in seconds what takes pip a minute.
UV_INSTALL := uv pip install --compile-bytecode --python $(BIN)/python
INSTALL := $(if $(shell command -v uv),$(UV_INSTALL),$(BIN)/pip install) --quiet --constraint constraints.txt
export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: install postgres test-tools crawl demo ui test test-quick lint docs bench constraints

install: .venv/installed postgres

postgres:
	@.ci/require initdb postgresql postgresql@15

# A PYTHON that is asked for replaces a .venv that was made with another.
ifneq ($(origin PYTHON),file)
WHICH := -c 'import sys; print(sys.base_prefix, sys.version)' 2>/dev/null
ifneq ($(shell $(PYTHON) $(WHICH)),$(shell $(BIN)/python $(WHICH)))
.PHONY: $(BIN)/pip
endif
endif

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; v = sys.version_info[:2]; sys.exit(0 if (3, 11) <= v <= (3, 14) else "$(UNSUPPORTED)" % v)'
	$(PYTHON) -m venv --clear .venv

.venv/installed: $(BIN)/pip pyproject.toml constraints.txt
	$(INSTALL) --editable '.[celery,notify,dev]'
	touch $@ .venv/runnable

# This leaves out the development tools.
.venv/runnable: $(BIN)/pip pyproject.toml constraints.txt
	$(INSTALL) --editable '.[notify]'
	touch $@

test-tools: install
	@.ci/require redis-server redis-server redis
	@.ci/require pgbouncer pgbouncer pgbouncer
	@.ci/require openssl openssl openssl
ifeq ($(shell uname),Darwin)
	$(BIN)/playwright install chromium
else
	@.ci/require chromium chromium chromium
endif

crawl demo ui: .venv/runnable postgres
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
	$(BIN)/check-jsonschema --builtin-schema vendor.github-workflows .github/workflows/*.yml
	$(BIN)/zizmor --offline --quiet --strict-collection .github/workflows

docs: .venv/installed
	$(BIN)/python -m ghcrawl_dagster_tests.reference

bench: test-tools
	$(BIN)/python -m benchmarks $(ONLY)

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet '.[celery,notify,dev]'
	build/pins/bin/pip freeze --exclude ghcrawl > constraints.txt
