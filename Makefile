PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test servers lint reference snapshots screenshots bench soak fuzz

demo: .venv/installed
	$(BIN)/lgi demo

# Hundreds of tests start a process, and with no bytecode each would compile lgi again.
test: .venv/installed-dev .venv/projects/installed
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/python -m pytest -q -n 2 -rfEs

servers: .venv/projects/server/installed .venv/projects/mongodb/bin/mongod

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed-dev
	$(BIN)/python -m scripts.command_reference

snapshots: .venv/installed-dev
	$(BIN)/python -m pytest -q tests/tui/test_snapshots.py --snapshot-update

screenshots: .venv/installed-dev
	$(BIN)/python -m scripts.screenshots

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.run

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.soak --recording

fuzz: .venv/installed-dev
	$(BIN)/pip install -q atheris
	PYTHONPATH=tests/corpus $(BIN)/python -m tests.fuzz.run paths 60
	PYTHONPATH=tests/corpus $(BIN)/python -m tests.fuzz.run decoder 300

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lgi needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

# Two projects that have LangGraph and not lgi, for the tests of --python.
.venv/projects/installed: constraints.txt | $(BIN)/pip
	$(BIN)/python -m venv --without-pip .venv/projects/0.6
	$(BIN)/python -m venv --without-pip .venv/projects/current
	$(BIN)/pip --python .venv/projects/0.6 install -q 'langgraph==0.6.*' 'langgraph-checkpoint-sqlite<3'
	$(BIN)/pip --python .venv/projects/current install -q -c constraints.txt langgraph langgraph-checkpoint-sqlite
	touch $@

# The real `langgraph dev`, apart from the rest because it pins its own LangGraph. Without it, its tests are skipped.
.venv/projects/server/installed: | $(BIN)/pip
	$(BIN)/python -m venv --without-pip $(@D)
	$(BIN)/pip --python $(@D) install -q 'langgraph-cli[inmem]' langgraph-checkpoint-sqlite
	touch $@

.venv/projects/mongodb/bin/mongod: | $(BIN)/pip
	micromamba create -q -y -p $(CURDIR)/.venv/projects/mongodb -c conda-forge mongodb

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
