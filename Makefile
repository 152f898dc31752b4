PYTHON ?= python3
BIN := .venv/bin
BENCH ?= $(patsubst benchmarks/bench_%.py,%,$(sort $(wildcard benchmarks/bench_*.py)))
SEEDS ?= 3
EPOCH_SAMPLES ?= 50000

.PHONY: setup demo test wheel-test bench parity paper requirements

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/uv || ($(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt -e .
	touch $@

demo: setup
	$(BIN)/hetev demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile

wheel-test: setup
	tests/wheel.sh $(abspath $(BIN))/uv $(PYTHON)

bench: setup
	for name in $(BENCH); do $(BIN)/python -m benchmarks.bench_$$name || exit; done

parity: setup
	$(BIN)/python -m benchmarks.parity
	$(BIN)/python -m benchmarks.aces_parity

paper: setup
	@test -n "$(SOURCE)" || { echo "Name the records: make paper SOURCE=path/to/mimic-iii"; exit 1; }
	$(BIN)/hetev preprocess "$(SOURCE)" --lake paper/lake --task death-paper --task potassium
	$(BIN)/hetev ablate helstm-paper --lake paper/lake --runs paper/runs --preset paper \
		--seeds $(SEEDS) --epoch-samples $(EPOCH_SAMPLES) $(OPTIONS)
	$(BIN)/hetev report paper/runs --out paper/report.html --export paper/exports

# TensorFlow asks for another h5py on each Python, which one list of pins cannot say.
requirements:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate --no-emit-package h5py \
		--custom-compile-command "make requirements" pyproject.toml -o requirements.txt
