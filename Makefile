PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
EXTRAS := review,web,postgres,pydantic-ai,langchain,openai-agents,claude
PARALLEL := --quiet --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test check soak fuzz bench

demo: .venv/core
	$(BIN)/python examples/demo.py

test: .venv/test
	$(BIN)/python -m pytest $(PARALLEL)

check: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/test
	HABITUS_SOAK=1 $(BIN)/python -m pytest $(PARALLEL) tests/faults

fuzz: .venv/test
	$(INSTALL) --group fuzz
	for parser in chat commands shell channel; do \
		$(BIN)/python -m tests.faults.fuzz $$parser -max_total_time=600 || exit; \
	done

bench: .venv/test
	$(BIN)/python -m benchmarks

.venv/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --editable .
	@touch $@

.venv/test: .venv/core
	$(INSTALL) --editable '.[$(EXTRAS)]' --group test --group bench
	@touch $@
