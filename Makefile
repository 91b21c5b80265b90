PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-integrations lint

demo: .venv/installed
	mkdir -p build
	$(BIN)/weakly fit examples/breast_cancer.csv --rules examples/breast_cancer.toml -o build/cancer.weakly
	$(BIN)/weakly predict build/cancer.weakly examples/breast_cancer.csv -o build/predictions.csv
	$(BIN)/weakly evaluate build/cancer.weakly examples/breast_cancer.csv --labels Class
	$(BIN)/weakly report build/cancer.weakly examples/breast_cancer.csv --labels Class -o build/report.html

# Two test processes, each with one thread for its maths, use two cores best.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

# In an environment of their own: sentence-transformers holds tokenizers at an older version.
test-integrations: build/integrations/installed
	build/integrations/bin/pytest -q -m integration tests/embeddings tests/features tests/test_docs.py

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

build/integrations/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[embeddings]' pandas pytest \
		onnx torch==2.13.0 sentence-transformers xgboost
	touch $@
