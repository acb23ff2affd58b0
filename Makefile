PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable

# Without cached bytecode, every kernel would compile SciPy and Matplotlib again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book test lint check-site check-lowest check-parameters lab bench validate-forecast reference constraints

book: .venv/.ready
	$(BIN)/biocap book $(BOOK_FLAGS)

test: .venv/.ready
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Opens every page of the built book. It needs Chromium on PATH.
check-site: .venv/.ready
	$(BIN)/pytest -m site

# Runs every chapter at both ends of each parameter's range. It needs the public data.
check-parameters: .venv/.ready
	$(BIN)/python tools/check_parameters.py

# Runs the tests in a second environment, with each dependency at its lowest declared version.
check-lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python _build/lowest
	$(BIN)/uv pip install --quiet --python _build/lowest/bin/python --resolution lowest-direct \
		--editable '.[book,cluster,onnx,test]'
	_build/lowest/bin/pytest --numprocesses auto

lab: .venv/.ready
	$(INSTALL) '.[lab]'
	$(BIN)/jupyter lab notebooks

bench: .venv/.ready
	$(INSTALL) '.[bench]'
	mkdir -p _build
	$(BIN)/papermill notebooks/16_benchmark.ipynb _build/benchmark.ipynb \
		-p full True -p figures_file book/speed_figures.txt
	$(BIN)/python tools/race_codec.py

# Tries the forecast on simulated worlds and on the public data, and rewrites its figures.
validate-forecast: .venv/.ready
	$(BIN)/python tools/validate_forecast.py

# Rewrites the report notebooks' parameters, and the manual's tables and API page, from the code.
reference: .venv/.ready
	$(BIN)/python tools/write_reference.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml

.venv/.ready: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) '.[book,cluster,onnx,test]'
	touch $@

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "biocap needs Python 3.11+: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
