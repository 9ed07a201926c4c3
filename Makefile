PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin
# DoWhy does not install on Python 3.15, so the export to it is tested in another interpreter, if there is one.
DOWHY_PYTHON ?= $(firstword $(foreach minor,13 12 11,$(shell python3.$(minor) -c "import sys; print(sys.executable)" 2>/dev/null)))

.PHONY: demo test bench weights

demo: .venv/core
	$(BIN)/tscausalnn demo

test: .venv/dev $(if $(DOWHY_PYTHON),build/dowhy/ready)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

bench: .venv/dev
	$(BIN)/python -m benchmarks

# Trains the network behind the default method's probabilities again, from simulated worlds alone.
weights: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/python -m training --seed $(SEED)

# Compiling every installed module to bytecode would take longer than the rest of the install.
.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/dev: .venv/core
	$(BIN)/pip install --quiet --editable ".[baselines,cluster,formats,torch,dev]"
	touch $@

build/dowhy/ready: | .venv/core
	$(DOWHY_PYTHON) -m venv --clear --without-pip build/dowhy
	$(BIN)/pip --python build/dowhy install --quiet "dowhy>=0.14"
	touch $@
