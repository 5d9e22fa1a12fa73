PYTHON ?= python3
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint bench clean

demo: .venv/.cloud ## Run a simulated plant end to end, with no Docker, root or torch
	@exec $(BIN)/rotorwatch demo $(ARGS)

test: lint ## Linter, type checker, import rules and tests
	$(BIN)/python -m tests.servers
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev ## Every speed figure beside its baseline
	$(BIN)/python -m tests.servers
	$(BIN)/python -m tests.benchmarks $(ARGS)

clean:
	rm -rf .venv .servers results

include deploy/stack.mk

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Rotorwatch needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# One stamp an extra, so that the demo never installs what only the tests need.
.venv/.cloud .venv/.dev .venv/.deploy: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
