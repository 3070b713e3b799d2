BIN := .venv/bin
# uv finds or fetches the Python of .python-version. Whoever lacks uv gets a copy in .uv.
UV := $(or $(shell command -v uv),.uv/bin/uv)
GPU := $(if $(shell command -v nvidia-smi),gpu)
INSTALL := $(UV) pip install --quiet --python .venv --constraints constraints.txt --editable . \
	--requirements pyproject.toml
# uv compiles no bytecode, and without any each notebook would compile PyTorch and Keras anew.
unexport PYTHONDONTWRITEBYTECODE
# Two workers on two cores: further threads would only wait for each other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup

.PHONY: run test test-slow lab bench install

run: install
	$(BIN)/python run_all.py $(ARGS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST)

test-slow: install
	$(PYTEST) -m slow

lab: install
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab notebooks $(ARGS)

bench: install
	$(INSTALL) --extra bench
	$(BIN)/python benchmarks/speed/run.py $(ARGS)

install: .venv/installed$(GPU)

.venv/installed$(GPU): pyproject.toml constraints.txt .python-version | $(UV)
	@echo "Installing into .venv, which takes about a minute."
	$(BIN)/python -V 2>&1 | grep -qF "Python $$(cat .python-version)." || $(UV) venv --quiet --clear
	$(INSTALL) $(addprefix --extra ,dev $(GPU))
	touch $@

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet --constraint constraints.txt uv
