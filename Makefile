PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
KDL := $(PIP) -e '.[kdl]' || echo "ckdl could not be compiled, so scenes cannot be written in KDL."
IMPORT_LINTER := build/import-linter/bin/lint-imports
SMALL_MODEL := build/small.gguf
SERVERS := build/ollama build/llama.cpp

.PHONY: run run-small test test-live everyday lint bench

run: $(VENV)/run
	@$(BIN)/ethos $(if $(MODEL),--model "$(MODEL)")

run-small: $(VENV)/run $(SMALL_MODEL)
	@$(BIN)/ethos --model local/$(SMALL_MODEL)

test: $(VENV)/dev
	$(BIN)/pytest -q -n auto $(ARGS)

test-live: $(VENV)/dev $(VENV)/run $(SMALL_MODEL) build/smollm2-360M.gguf $(SERVERS)
	$(BIN)/pytest -q -m live

everyday: $(VENV)/run build/smollm2-1.7B.gguf
	$(BIN)/python -m bench.everyday local/$(CURDIR)/build/smollm2-1.7B.gguf $(ARGS)

lint: $(VENV)/dev $(IMPORT_LINTER)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(IMPORT_LINTER)

bench: $(VENV)/dev $(VENV)/run
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Ethos needs Python 3.14 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/run: pyproject.toml | $(BIN)/python
	@echo "Installing Ethos into $(VENV). This happens once."
	@$(PIP) -e .
	@$(KDL)
	@$(PIP) --only-binary xllamacpp -e '.[local]' || echo "llama.cpp has no wheel for this system, so local/ models are off."
	@$(BIN)/python -m compileall -q ethos
	@touch $@

$(VENV)/dev: pyproject.toml | $(BIN)/python
	$(PIP) -e '.[dev]'
	@$(KDL)
	@$(BIN)/python -m compileall -q ethos
	@touch $@

# Apart, because it would hold Pygments below the release that users get.
$(IMPORT_LINTER): | $(BIN)/python
	$(BIN)/python -m venv build/import-linter
	build/import-linter/bin/pip install --quiet --disable-pip-version-check 'import-linter>=2.18'

$(SMALL_MODEL): scripts/small_model.py | $(VENV)/run
	$(PIP) -e '.[live]'
	@mkdir -p build
	$(BIN)/python scripts/small_model.py $@

build/smollm2-%.gguf: scripts/small_model.py | $(VENV)/run
	$(PIP) -e '.[live]'
	$(BIN)/python scripts/small_model.py $@ $*

# Each in a folder of its own, as Ollama crashes on the other's libraries.
$(SERVERS):
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches Ollama and llama.cpp from conda-forge."; exit 1; }
	micromamba create -q -y -p $(CURDIR)/$@ -c conda-forge '$(@F)=*=cpu*'
