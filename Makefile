PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench counterexamples crosscheck planted

demo: $(VENV)/.installed
	$(BIN)/mlir-prover check examples/collapse_of_expand.mlir
	@echo
	@# This rewrite is wrong, so the exit status that the demo expects is 1.
	$(BIN)/mlir-prover check examples/expand_of_collapse.mlir; test $$? -eq 1

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n auto --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# CASES names case files other than the project's own.
bench: $(VENV)/.installed
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/auditing.py
	$(BIN)/python benchmarks/rewriting.py
	$(BIN)/python benchmarks/validating.py
	$(BIN)/python benchmarks/hunting.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/tiling.py
	$(BIN)/python benchmarks/models.py
	$(BIN)/python benchmarks/bufferizing.py tests/models/*.mlir
	$(BIN)/python benchmarks/batch.py --baseline $(or $(CASES),tests/cases/*.jsonl)

# Holds the verdicts against execution and against cvc5.
crosscheck: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n auto -m long
	$(BIN)/python benchmarks/second_solver.py $(or $(CASES),tests/cases/*.jsonl)
	$(BIN)/python benchmarks/mutation.py --generated 1000 $(or $(CASES),tests/cases/*.jsonl)
	$(BIN)/python benchmarks/model_mutants.py tests/models/*.mlir

RULES := $(wildcard prover/semantics/scf/*.py prover/semantics/memref/*.py prover/refinement/memref/*.py) \
	$(patsubst %,prover/refinement/%.py,overflow cuts/lemmas cuts/regions) \
	$(patsubst %,prover/refinement/loops/%.py,crossing lockstep ranges twins) \
	$(patsubst %,prover/refinement/prove/%.py,choices combiners domains fold_lemmas induction summands totals)
RULE_TESTS := $(patsubst %,tests/refinement/test_%.py,side_conditions loop_traps choice_traps cut_traps memory \
	memory_corners memory_pairs memory_traps reductions traps) \
	$(addprefix tests/refinement/,loops/test_rules.py cuts/test_soundness.py prove)

# Lists the side conditions of the proof rules that no test depends on.
planted: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/planted.py $(RULES) -- $(RULE_TESTS)

# This needs mlir-opt-19 and mlir-opt-22.
counterexamples: $(VENV)/.installed
	$(BIN)/python counterexamples/regenerate.py

# A venv whose first install failed may hold the wrong Python, so it is made anew. One that you made is never removed.
$(VENV)/.installed: pyproject.toml
	@if [ -e $(VENV)/.unfinished ]; then rm -rf $(VENV); fi
	@if [ ! -e $(VENV) ]; then mkdir -p $(VENV) && touch $(VENV)/.unfinished; fi
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@rm -f $(VENV)/.unfinished
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
