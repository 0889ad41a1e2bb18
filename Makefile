# Every target sets up .venv first, from the pinned versions in constraints.txt.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/ready
# The tests start many Pythons, and each would compile every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs wheel bench

demo: $(READY)
	$(BIN)/scatwind demo --out demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/mkdocs build --strict

wheel: $(READY)
	$(BIN)/python -m build --wheel --no-isolation --outdir dist

bench: $(READY)
	@test -n "$(SCATWIND_DATA)" || { echo "Set SCATWIND_DATA to the real files: see docs/contributing.md"; exit 2; }
	$(BIN)/python benchmarks/features.py "$(SCATWIND_DATA)"
	$(BIN)/python benchmarks/formats.py "$(SCATWIND_DATA)"
	$(BIN)/python benchmarks/batch.py "$(SCATWIND_DATA)"

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	touch $@
