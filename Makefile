PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# One more than the cores, since many tests mostly wait.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PYTEST := $(BIN)/python -m pytest --numprocesses $(WORKERS) --maxprocesses 4 --dist worksteal

# The tests start the command hundreds of times, and each would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test sweep bench chart lint docs constraints clean

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py

test: $(VENV)/.dev
	$(PYTEST) $(ARGS)

# Every crash point and many more seeds, where `test` samples them.
sweep: $(VENV)/.dev
	FUZZ_EXAMPLES=$${FUZZ_EXAMPLES:-150} $(PYTEST) --sweep $(ARGS)

# All the benchmarks but the soak, or those that ARGS names. See docs/speed.md.
bench: $(VENV)/.dev
	$(BIN)/python benchmarks/run.py $(ARGS)

# docs/speed.svg, from the figures that `bench` saved.
chart: $(VENV)/.dev
	$(BIN)/python benchmarks/chart.py $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/python tools/generate_docs.py

# Pins whatever is installed now.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

clean:
	rm -rf $(VENV) build dist

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Trueup needs Python 3.11 or newer; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@
