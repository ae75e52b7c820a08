PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench counterexamples

demo: $(VENV)/.installed
	$(BIN)/mlir-prover check examples/collapse_of_expand.mlir
	@echo
	@# This rewrite is wrong, so the exit status that the demo expects is 1.
	$(BIN)/mlir-prover check examples/expand_of_collapse.mlir; test $$? -eq 1

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n auto

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# CASES names case files other than the project's own.
bench: $(VENV)/.installed
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/hunting.py
	$(BIN)/python benchmarks/batch.py $(or $(CASES),tests/cases/*.jsonl)

# This needs mlir-opt-19 and mlir-opt-22.
counterexamples: $(VENV)/.installed
	$(BIN)/python counterexamples/regenerate.py

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
