PYTHON ?= python3
PYTHONS ?= python3.11 python3.13
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# mypy and the import contracts need the folders laid out as they are installed.
STAGE := build/stage

.PHONY: demo test lint docs install-check benchmark

demo: .venv/.core
	$(BIN)/tickgraph run demo --approve all
	@printf '\nTo put tickgraph on your PATH: source .venv/bin/activate\n'

test: .venv/.test
	$(BIN)/pytest -q -n auto

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build && $(INSTALL) --no-deps --target $(STAGE) . && cp -r examples $(STAGE)
	cd $(STAGE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p tickgraph -p examples
	cd $(STAGE) && PYTHONPATH=. ../../$(BIN)/lint-imports --no-cache ../../pyproject.toml

docs: .venv/.test
	$(BIN)/python -m cogapp -r -P -n utf-8 -I docs README.md docs/commands.md docs/limits.md docs/scenario-keys.md

install-check: $(BIN)/python
	$(INSTALL) uv
	$(BIN)/python .ci/install_check.py $(PYTHONS)

benchmark: .venv/.core .venv/.pams .venv/.release
	$(BIN)/python benchmarks/speed.py

.venv/.release: | $(BIN)/python
	$(PYTHON) -m venv .venv/release
	git archive --output .venv/release/source.tar --prefix source/ 773d041
	.venv/release/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt .venv/release/source.tar
	touch $@

# PAMS pins an old numpy, so it gets an environment of its own.
.venv/.pams: | $(BIN)/python
	$(PYTHON) -m venv .venv/pams
	.venv/pams/bin/python -m pip install --quiet --disable-pip-version-check pams==0.3.0
	touch $@

$(BIN)/python:
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'tickgraph needs Python 3.11 or later.')"
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[$*]"
	touch $@
