# Every target sets up what it needs in a virtual environment. Only Python 3.11 or later is assumed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := build/lowest
NEWEST := build/newest
NEWEST_PYTHON ?= $(BIN)/python
# The tests run in one process for each core. TEST_PROCESSES=0 runs them in one.
# TESTS="tests/files tests/graph" picks some.
TEST_PROCESSES ?= logical
PYTEST := -m pytest --numprocesses=$(TEST_PROCESSES) $(TESTS)

.PHONY: demo test lint docs benchmark test-lowest test-newest

demo: $(VENV)/package.stamp
	$(BIN)/fairtwin demo

test: $(VENV)/test.stamp
	$(BIN)/python $(PYTEST)

lint: $(VENV)/tools.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/tools.stamp
	$(BIN)/mkdocs build --strict

# Every job through every interface, worst first. PARTS=small picks a size, and PARTS=all adds the other tables.
benchmark: $(VENV)/tools.stamp
	$(BIN)/python -m benchmarks $(PARTS)

# The tests, against the oldest release that pyproject.toml allows of each dependency.
# Each Numba gets a cache of its own, because they would overwrite each other's.
test-lowest: $(VENV)/tools.stamp
	$(BIN)/uv venv --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --python $(LOWEST) --resolution lowest-direct --editable . --group test
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/kernels $(LOWEST)/bin/python $(PYTEST)

# And against the newest, which may need a newer Python: make test-newest NEWEST_PYTHON=3.13
# A use that one of them has deprecated is an error here.
test-newest: $(VENV)/tools.stamp
	$(BIN)/uv venv --clear --python $(NEWEST_PYTHON) $(NEWEST)
	$(BIN)/uv pip install --python $(NEWEST) --upgrade --editable . --group test
	NUMBA_CACHE_DIR=$(abspath $(NEWEST))/kernels $(NEWEST)/bin/python $(PYTEST) -W error::FutureWarning

$(VENV)/package.stamp: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install "pip>=25.1"  # The first release with dependency groups.
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)/test.stamp: $(VENV)/package.stamp
	$(BIN)/python -m pip install --group test
	touch $@

$(VENV)/tools.stamp: $(VENV)/test.stamp
	$(BIN)/python -m pip install --group tools
	touch $@
