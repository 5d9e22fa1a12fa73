PYTHON ?= python3
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

TORCH := $(shell grep -o 'torch==[0-9.]*' pyproject.toml)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test test-lowest lint servers bench clean readable-broker

demo: .venv/.cloud ## Run a simulated plant end to end, with no Docker, root or torch
	@exec $(BIN)/rotorwatch demo $(ARGS)

test: lint servers ## Linter, type checker, import rules and tests
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

# Its own environment, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: servers ## All tests but training's, on the oldest libraries
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct \
		--editable ".[cloud,simulation,formats,opcua,modbus,deploy]"
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable ".[test]"
	.venv/lowest/bin/pytest -n 3 --dist worksteal --ignore tests/training $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

servers: .venv/.dev
	$(BIN)/python -m tests.servers

bench: servers ## Every speed figure beside its baseline
	$(BIN)/python -m tests.benchmarks $(ARGS)

clean:
	rm -rf .venv .servers results

include deploy/stack.mk

# The broker's container reads these as a user of its own, whatever the umask of the checkout.
images: readable-broker
readable-broker:
	@chmod -R a+rX deploy/broker

# pip comes last into a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Rotorwatch needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv --clear .venv

# On Linux, PyPI's torch brings gigabytes of CUDA. Take a CPU build from pip's own sources, or else PyTorch's.
.venv/.dev: .venv/.torch
.venv/.torch: pyproject.toml | $(BIN)/pip
	@test "$$(uname)" != Linux || $(BIN)/python -m pip freeze | grep -q '^$(TORCH)' \
		|| $(BIN)/python -m pip install --quiet --no-deps '$(TORCH)+cpu' 2> /dev/null \
		|| $(BIN)/python -m pip install --quiet --no-deps --retries 1 --index-url $(TORCH_INDEX) '$(TORCH)+cpu' \
		|| echo "No CPU build of torch is within reach, so the usual one is installed: several gigabytes."
	@touch $@

# One stamp an extra, so that the demo never installs what only the tests need.
.venv/.cloud .venv/.dev .venv/.deploy: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
