PYTHON ?= python3
BIN := .venv/bin
# uv installs the locked versions several times faster than pip; the system's certificates keep
# it working behind a company proxy.
UV := $(BIN)/uv --system-certs

# Tests start hundreds of processes, which would each compile every module anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench lock language

demo: .venv/runtime.installed
	$(BIN)/tracetwin demo $(ARGS)

test: .venv/dev.installed .frameworks/installed
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.installed .phoenix/installed .frameworks/installed
	$(BIN)/python -m benchmarks $(ARGS)

language: .venv/dev.installed
	$(BIN)/python -m tracetwin_evaluators.language.acts

lock: | $(BIN)/uv
	$(COMPILE) pyproject.toml --all-extras --group dev -o requirements/dev.txt
	$(COMPILE) pyproject.toml -c requirements/dev.txt -o requirements/runtime.txt
	$(COMPILE) --group phoenix-server -o requirements/phoenix-server.txt
	$(COMPILE) --group frameworks -o requirements/frameworks.txt

COMPILE = $(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(UV) pip install --quiet --python .venv -r $< -e .
	touch $@

.phoenix/installed: requirements/phoenix-server.txt
.frameworks/installed: requirements/frameworks.txt
.phoenix/installed .frameworks/installed: | $(BIN)/uv
	$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV) pip install --quiet --python $(@D) -r $^
	touch $@
