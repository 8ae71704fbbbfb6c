PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint wheel

demo: install
	$(BIN)/reviser demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the wheel, then the git URL, outside the checkout, and runs the demo from each.
wheel: .venv/installed-dev
	REVISER_TEST_PACKAGING=1 $(BIN)/pytest -q tests/test_packaging.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
