# Both targets set up what they need in .venv, from nothing but Python 3.11+ and make.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks converter

demo: .venv/.installed
	$(BIN)/pixsieve demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(TESTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .

benchmarks: .venv/.installed-dev
	$(BIN)/python -m benchmarks

# For the tests that convert models from the hub. PyTorch takes gigabytes, so `make test` skips them until then.
converter: .venv-convert/.installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pixsieve needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev,jxl]'
	@touch $@ .venv/.installed

.venv-convert/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-convert
	.venv-convert/bin/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[convert]'
	@touch $@
