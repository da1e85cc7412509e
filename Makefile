# Needs only Python 3.11+ and make. uv does the rest, and is installed here if it is missing.
PYTHON ?= python3
BIND ?= 127.0.0.1:8000
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --locked

.PHONY: run test lint check format install check-install

run: $(UV)
	$(UV) run --frozen --no-dev schedweb serve --demo --bind $(BIND)

test: $(UV)
	$(RUN) pytest -n auto --maxprocesses 4

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports
	$(RUN) python manage.py makemigrations --check --dry-run --settings tests.settings

check: lint test

format: $(UV)
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

install: $(UV)
	$(UV) sync --locked

# FORMS is any of: wheel (the default), git, pip, editable, image.
check-install: $(UV)
	PATH="$$PATH:$(CURDIR)/.tools/bin" $(RUN) python -m scripts.check_install $(FORMS)

# Debian's Python has neither pip nor a working venv until they are installed, so both are tried.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv \
		|| ($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv)
