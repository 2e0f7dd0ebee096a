# These reach the runner through the environment, so that neither make nor the shell reads them.
# They come first because make 4.4 expands exported variables for every $(shell).
override NOTEBOOK := $(value NOTEBOOK)
override PARAMS := $(value PARAMS)
export NOTEBOOK PARAMS

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

# An active environment made from environment.yml is used as it is.
CONDA_HAS = $(wildcard $(CONDA_PREFIX)/lib/python3*/site-packages/$(1)-*)
CONDA_READY := $(and $(CONDA_PREFIX),$(call CONDA_HAS,minimax_companion),$(call CONDA_HAS,papermill),$(call CONDA_HAS,nbval))
PY := $(if $(CONDA_READY),"$(CONDA_PREFIX)/bin/python",.venv/bin/python)
ENV := $(if $(CONDA_READY),,.venv/installed)
export PYTHONPATH := $(CURDIR)/src
export PYTHONHASHSEED := 0

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: help env figures notebooks run lab lint test book bench seeds changes mutants lock clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

env: $(ENV) ## Build .venv from the lock file; the other targets do so when needed

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --requirement requirements.lock
	.venv/bin/python -m pip install --quiet --no-deps --editable .
	@touch $@

figures: $(ENV) ## Run each notebook that is out of date, check its claims and write figures/
	@$(PY) -m companion.pipeline build --jobs $(JOBS)

notebooks: $(ENV) ## The same, and refresh the outputs stored in the notebooks
	@$(PY) -m companion.pipeline build --jobs $(JOBS) --store

run: $(ENV) ## Run one notebook into build/run: make run NOTEBOOK=path PARAMS="p=1e6 s=[1,10]"
	@test -n "$$NOTEBOOK" || { echo 'Name a notebook: make run NOTEBOOK=path PARAMS="name=value"' >&2; exit 2; }
	@$(PY) -m companion.pipeline run -- "$$NOTEBOOK" "$$PARAMS"

lab: $(ENV) ## Open the notebooks in JupyterLab
	$(PY) -m jupyterlab notebooks/index.ipynb --ServerApp.root_dir=.

lint: $(ENV) ## Run ruff and mypy
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

test: lint ## Run ruff, mypy, pytest, and strict nbval on every notebook
	$(PY) -m pytest -q -n $(JOBS) --dist loadscope --nbval --nbval-current-env --doctest-modules tests src notebooks

book: $(ENV) ## Build the static site in build/book from the stored notebooks
	$(PY) tools/book.py

bench: $(ENV) ## Time every public function beside its peer or floor
	$(PY) benchmarks/run.py

seeds: $(ENV) ## Rerun every Monte Carlo notebook under ten other seeds
	$(PY) tools/seeds.py --jobs $(JOBS)

changes: $(ENV) ## Rerun every notebook with three ordinary changes of its parameters
	$(PY) tools/changes.py --jobs $(JOBS)

mutants: $(ENV) ## Make planted and random mistakes in a copy of the package, and see what catches them
	$(PY) tools/mutants.py --jobs $(JOBS)

lock: ## Pin requirements.lock again from pyproject.toml; needs uv
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate --no-header pyproject.toml --output-file requirements.lock

clean: ## Remove build/
	rm -rf build
