PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint schema

demo: .venv/.installed
	$(BIN)/harness run --registry registry.yaml --datasets demo --methods identity,positive,coverage,consensus

test: lint
	$(BIN)/pytest -m "not engine" --numprocesses 2
	$(BIN)/pytest -m engine

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for script in methods/*/score.py; do $(BIN)/mypy $$(dirname $$script) || exit; done
	MYPYPATH=methods/voxelnet:methods/deepaccnet:methods/swift $(BIN)/mypy methods/training

schema: .venv/.installed
	$(BIN)/python -m harness.registry > docs/registry.schema.json

.venv/.installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

.venv/.developing: .venv/.installed
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable '.[dev,torch]'
	touch $@
