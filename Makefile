# Needs only Python 3.11+ and make. uv does the rest, and is installed here if it is missing.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --locked

.PHONY: run test lint check format install

run: $(UV)
	$(RUN) --no-dev schedweb serve --demo

test: $(UV)
	$(RUN) pytest -n auto --maxprocesses 4

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports
	SCHEDWEB_HOME="$$(mktemp -d)" $(RUN) python manage.py makemigrations --check --dry-run

check: lint test

format: $(UV)
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

install: $(UV)
	$(UV) sync --locked

# Debian's Python has neither pip nor a working venv until they are installed, so both are tried.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv \
		|| ($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv)
