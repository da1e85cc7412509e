# Needs only Python 3.11+ and make. uv does the rest, and is installed here if it is missing.
PYTHON ?= python3
BIND ?= 127.0.0.1:8000
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --locked
NOMAD := $(or $(shell command -v nomad),$(wildcard $(HOME)/.cache/nomad/bin/nomad))

ON_EACH_CORE := --dist worksteal -n auto --maxprocesses 4
# Even on two cores, for the runs in which many tests wait for a server or a browser.
FOUR_AT_ONCE := --dist worksteal -n 4
unexport PYTHONDONTWRITEBYTECODE # or each process that a test starts would compile schedweb again

.PHONY: run test test-all test-quick test-postgres lint check conformance race format install \
	check-install

run: $(UV)
	$(UV) run --frozen --no-dev schedweb serve --demo --bind $(BIND)

test: $(UV)
	$(RUN) pytest $(FOUR_AT_ONCE) -m "not (installation or nomad)"

test-all: $(UV)
	$(RUN) pytest $(FOUR_AT_ONCE)

test-quick: $(UV)
	$(RUN) pytest $(ON_EACH_CORE) --ignore tests/web \
		-m "not (browser or installation or process or slow)"

# The tests that use the `db` fixture, on a server that this starts.
test-postgres: $(UV)
	$(RUN) python -m tests.on_postgres $(ON_EACH_CORE) -m "not (browser or process)"

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports
	$(RUN) python manage.py makemigrations --check --dry-run --settings tests.settings

check: lint test-all

# JOB_FILES and TRACE name folders of other people's files: see conformance/README.md.
conformance: $(UV)
	$(RUN) python -m conformance.job_files
ifdef JOB_FILES
	$(RUN) python -m conformance.job_files --folder "$(JOB_FILES)"
else
	@echo "Public job files: skipped, as JOB_FILES names no folder"
endif
	$(RUN) python -m conformance.replay
ifneq ($(NOMAD),)
	$(RUN) python -m conformance.differ
	$(RUN) python -m conformance.lockstep
	$(RUN) python -m conformance.shadow --estates 3
	$(RUN) python -m conformance.runbooks --clusters 3 --mishaps
else
	@echo "Random cases, histories and mirrors: skipped, as nomad is not on the PATH"
endif

race: $(UV)
	$(RUN) python -m conformance.race $(if $(TRACE),--trace "$(TRACE)")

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
