PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo quick test lint docs

## Play the main story in a scratch repository and store.
demo: $(VENV)/.product
	PATH="$(abspath $(BIN)):$$PATH" sh docs/demo.sh

## The fast tests, which need no extras, servers or browser.
quick: $(VENV)/.pytest
	$(BIN)/python -m pytest -q -n auto -m "not (slow or postgres or browser or model)" $(TESTS)

test: $(VENV)/.tools
	$(BIN)/python -m pytest -n auto $(TESTS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Write docs/cli.md again from the commands' help.
docs: $(VENV)/.product
	$(BIN)/python docs/cli_reference.py > docs/cli.md

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.pytest: $(VENV)/.product
	$(BIN)/python -m pip install --quiet --group pytest
	touch $@

$(VENV)/.tools: $(VENV)/.product
	$(BIN)/python -m pip install --quiet --editable ".[all]" --group test --group lint
	touch $@
