PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
# The version in the stamp's name makes an environment from an older Python start again.
VENV_STAMP := .venv/python-$(PYTHON_VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --only-binary :all: --constraint constraints.txt --editable

.PHONY: demo test lint check check-wheel

demo: .venv/app
	$(BIN)/trendtop

test: .venv/dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

check: test lint

check-wheel:
	PYTHON=$(PYTHON) .ci/check-wheel

IS_SUPPORTED = $(shell $(PYTHON) -c 'import sys; print(sys.version_info >= tuple(map(int, "$(PYTHON_VERSION)".split("."))))' 2>/dev/null)

$(VENV_STAMP):
	$(if $(filter True,$(IS_SUPPORTED)),,$(error trendtop needs Python $(PYTHON_VERSION) or later, which '$(PYTHON)' is not. Run: make PYTHON=python$(PYTHON_VERSION) $(MAKECMDGOALS)))
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/app: pyproject.toml constraints.txt $(VENV_STAMP)
	$(INSTALL) .
	touch $@

.venv/dev: pyproject.toml constraints.txt $(VENV_STAMP)
	$(INSTALL) '.[dev]'
	touch $@ .venv/app
