# Needs Python 3.11 or later with pip. Everything else is installed into .tools/ and .venv/ on first use.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
ENV := .venv/.synced
# The tests mostly wait, so more of them than cores can run at once. With 0 they run one after another.
WORKERS ?= 4
PYTEST := $(BIN)/pytest -q $(ARGS)

# Trust the system's certificate authorities, as pip does, so that a company's proxy works.
export UV_SYSTEM_CERTS ?= 1

# Two sandboxes at once starve a small machine.
.NOTPARALLEL:
.PHONY: help install demo test test-long test-real test-unit test-e2e test-lifecycle simulate bench bench-large soak lint format generate clean bytecode

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' Makefile

install: $(ENV) ## Install Fleet and its tools into .venv

demo: $(ENV) ## Watch Fleet work on a local fleet (ARGS=--keep leaves it running)
	@$(BIN)/fleetctl demo $(ARGS)

test: bytecode ## Run all tests but the long ones, as CI does
	$(PYTEST) -m 'not long' -n $(if $(filter 0,$(WORKERS)),0,2) tests --ignore=tests/e2e --ignore=tests/real
	$(PYTEST) -m 'not long' -n $(WORKERS) tests/e2e

test-long: bytecode ## Run the long ones: injected faults, whole installations and random sequences
	$(PYTEST) -m long tests/lifecycle
	$(PYTEST) -m long -n $(WORKERS) tests/e2e

test-unit: $(ENV) ## Run the tests that need no API server
	$(PYTEST) tests --ignore=tests/e2e --ignore=tests/lifecycle --ignore=tests/real

test-e2e: bytecode ## Run the tests that share one sandbox (ARGS='-k rollout' picks some)
	$(PYTEST) -n $(WORKERS) tests/e2e

test-lifecycle: bytecode ## Run the tests that start sandboxes of their own
	$(PYTEST) tests/lifecycle

test-real: bytecode ## Run the tests with real nodes, Fleet's image, Helm and Argo CD
	$(PYTEST) tests/real

bench: $(ENV) ## Measure the hub against the API server's floor (ARGS=wide or small runs one load)
	$(BIN)/python -m tests.benchmarks.scale $(ARGS)

bench-large: $(ENV) ## Grow one hub to 100,000 bindings, or as far as memory lasts (BINDINGS=20000 stops sooner)
	$(BIN)/python -m tests.benchmarks.scale large

soak: $(ENV) ## Run random actions and faults under a checker (SEED= repeats a run)
	$(BIN)/python -m tests.soak $(if $(SEED),--seed $(SEED)) $(if $(FAULTS),--faults $(FAULTS)) $(if $(STEPS),--steps $(STEPS)) $(if $(SABOTAGE),--sabotage $(SABOTAGE))

simulate: $(ENV) ## Check the budgets in a simulated fleet (SEED= repeats a run, ACTIONS= sets its length)
	$(BIN)/python -m tests.simulation $(if $(SEED),--seed $(SEED)) $(if $(ACTIONS),--actions $(ACTIONS))

lint: $(ENV) ## Check style, types, import layers and generated files
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m fleet.api.crds --check
	$(BIN)/python -m tools.reference --check
	$(BIN)/python -m tools.authors --check
	$(BIN)/python -m tools.charts --check

format: $(ENV) ## Format the code and apply ruff's fixes
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

generate: $(ENV) ## Generate the CRDs, the JSON schemas, the authors' policy, docs/reference and the Helm charts
	$(BIN)/python -m fleet.api.crds
	$(BIN)/python -m tools.authors
	$(BIN)/python -m tools.reference
	$(BIN)/python -m tools.charts

clean: ## Delete the environment and the tools' caches
	rm -rf .venv .tools dist .hypothesis .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile Fleet again.
bytecode: $(ENV)
	@$(BIN)/python -m compileall -q fleet

$(UV):
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --target .tools 'uv>=0.13,<0.14'

$(ENV): pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --all-extras --compile-bytecode
	@touch $@
